#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# top on a running machine, and on a run that is still growing.
. selftests/tap.sh
. selftests/terminal.sh

read_directly()
{
	dd if=/dev/vdb of=/dev/null bs=4k count="$1" iflag=direct status=none
}

# await_line REGEX FILE
await_line()
{
	local deadline=$((SECONDS + 90))

	until grep -sqE -- "$1" "$2"; do
		((SECONDS < deadline)) || fail "'$1' never came:"$'\n'"$(cat "$2")"
		sleep 0.2
	done
}

without_the_module_the_error_stays_in_sight()
{
	trap terminal_stop EXIT
	terminal_start 200 24 "$IOTRACE_READER" top
	terminal_await 'exit status 1'
	assert_match 'iotrace-reader: .*insmod' "$TMP/screen"
}

live_on_a_terminal()
{
	trap terminal_stop EXIT
	mkdir "$TMP/cwd"
	cd "$TMP/cwd"
	terminal_start 80 24 "$IOTRACE_READER" top -d /dev/vdb
	terminal_await 'No I/O in this time'
	read_directly 100
	terminal send-keys t
	terminal_await ' 400K +0 +- +[0-9.]+[mu]?s +100 +400K +0 +[0-9.]+[mu]?s dd( \([a-z_]+\))?$'
	terminal send-keys d
	terminal_await ' 100 +400K +0 .* vdb( \([a-z_]+\))?$'
	terminal send-keys t
	terminal_await 'No I/O in this time'
	terminal send-keys C-c
	terminal_await 'exit status 0'
	assert_no_match DISK-R "$TMP/screen"
	assert_equal '' "$(ls -A)"
}

live_into_a_pipe()
{
	"$IOTRACE_READER" top -d /dev/vdb -i 200ms >"$TMP/tables" &
	trap 'kill $! 2>/dev/null || :' EXIT
	await_line '^#' "$TMP/tables"
	read_directly 50
	kill -TERM $!
	wait $!
	assert_equal '204800 50 204800' \
		"$(awk '$11 == "dd" { r += $3; n += $7; d += $8 } END { print r, n, d }' "$TMP/tables")"
	assert_equal 2 "$("$IOTRACE_READER" top -i 50ms -n 2 | grep -c '^#')"
	# It must end when its reader does.
	timeout 90 "$IOTRACE_READER" top -i 50ms | head -n 1
	[ "${PIPESTATUS[0]}" -ne 124 ]
}

follows_a_growing_run()
{
	"$IOTRACE_READER" -d /dev/vdb -o "$TMP/runs" 2>"$TMP/recorder" &
	trap 'kill $! 2>/dev/null || :; terminal_stop' EXIT
	await_line '^Tracing' "$TMP/recorder"
	read_directly 10
	terminal_start 80 24 "$IOTRACE_READER" top "$TMP/runs" --by device --total
	terminal_await ' 10 +40K +0 .* vdb( \([a-z_]+\))?$'
	read_directly 20
	terminal_await ' 30 +120K +0 .* vdb( \([a-z_]+\))?$'
	assert_no_match 'trace ended' "$TMP/screen"
	kill -TERM $!
	wait $!
	terminal_await 'trace ended'
	terminal send-keys q
	terminal_await 'exit status 0'
}

tap_test "without the module, top's error stays in sight" without_the_module_the_error_stays_in_sight
insmod "$IOTRACE_KO"
tap_test "top shows live I/O on a terminal, and keeps nothing" live_on_a_terminal
tap_test "top prints live I/O into a pipe" live_into_a_pipe
tap_test "top follows a growing run" follows_a_growing_run
tap_done
