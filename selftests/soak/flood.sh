# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # readers.sh opens the witnessed file
#
# The witnesses read flat out, with no stress to slow them, until FLOOD_EVENTS have been recorded.

FLOOD_ROUNDS=12

# Three witnesses make two events with each cached read. Two of the rounds are spare, for losses.
flood_round()
{
	local reads

	reads=$("$LOAD" witness $((FLOOD_EVENTS / (FLOOD_ROUNDS - 2) / 6)) "$WITNESSES" <&"$witnessed_file")
	calls=$((calls + reads))
}

# The third round finds the reader stopped, so that there are losses to count.
flood_with_a_stall()
{
	[ "$round" -ne 3 ] || kill -STOP "$reader"
	flood_round
	kill -CONT "$reader"
}

# Adds a line of the reader's memory in KiB, and the bytes that it has written.
flood_and_watch()
{
	flood_round
	echo "$(sed -n 's/^RssAnon:\s*\([0-9]*\).*/\1/p' "/proc/$reader/status")" \
		"$(sed -n 's/^wchar: //p' "/proc/$reader/io")" >>"$OUT/watched"
}

# flood NAME ROUND_FUNCTION OPTIONS...: leaves the status and the kernel's count in $OUT/NAME.calls.
flood()
{
	local reader round calls=0 status=0

	insmod "$IOTRACE_KO"
	: >/run/said
	"$IOTRACE_READER" -o "$OUT/flood/$1" --comm witness "${@:3}" 2>/run/said &
	reader=$!
	await_tracing $reader /run/said
	for ((round = 1; round <= FLOOD_ROUNDS; round++)); do
		"$2"
	done
	kill -TERM $reader
	wait $reader || status=$?
	rmmod iotrace
	echo "$(</run/said)" >"$OUT/$1.said"
	echo "$status $calls" >"$OUT/$1.calls"
}

run_floods()
{
	flood stored flood_with_a_stall --no-logs -b 256K
	flood in_memory flood_and_watch --last 1M --trigger error=EIO
}
