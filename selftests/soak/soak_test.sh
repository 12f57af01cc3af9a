#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Record, and load and unload the modules, on a machine under every kind of stress. It lasts
# SOAK_SECONDS or SOAK_CYCLES load cycles, whichever is later. The defaults are the short form.
. selftests/tap.sh

PATH=$PATH:/usr/sbin
seconds=${SOAK_SECONDS:-0} cycles=${SOAK_CYCLES:-5} kernel=${KERNELS##* }
flood_events=$((seconds ? 20000000 : 300000))
OUT=$BUILD/selftests/soak/$kernel
# A direct read is queued, gets a request, is issued and completes. After 6.1, it is also plugged
# and unplugged.
STEPS=6
[ "$kernel" != 6.1 ] || STEPS=4

# As stress.sh expects them.
make_disks()
{
	mkdir -p "$TMP"/root/{churn,lower}
	head -c 64K /dev/urandom | tee "$TMP/root/witnessed" >"$TMP/root/lower/file"
	mkfs.ext4 -q -b 4096 -N 256 "$TMP/root/image" 8M
	mkfs.ext4 -q -b 4096 -d "$TMP/root" "$TMP/ext4" 128M
	truncate -s 320M "$TMP/xfs"
	mkfs.xfs -q "$TMP/xfs"
	truncate -s 64M "$TMP/swap"
	mkswap -q "$TMP/swap"
}

# The limits on time are there to end a hang, and leave room for a slow host.
soak()
{
	rm -rf "$OUT"
	mkdir -p "$OUT"
	make_disks >/dev/null
	ACCEL=${ACCEL:-mttcg} \
	scripts/vm.sh --kernel "$kernel" --cpus 4 --memory 1G --timeout $((900 + 2 * seconds + cycles * 60)) \
		--disk-image "$TMP/ext4" --disk-image "$TMP/xfs" --disk-image "$TMP/swap" \
		--disk 32M --disk 8M --log "$OUT/dmesg" \
		--append "slub_debug=FZPU watchdog_thresh=30 rcupdate.rcu_cpu_stall_timeout=60" \
		--writable "$OUT" --visible "$BUILD" --visible "$(dirname "$IOTRACE_READER")" -- \
		env FIO_IOPS=$((seconds ? 50 : 10)) FLOOD_EVENTS=$flood_events OUT="$OUT" \
		IOTRACE_READER="$IOTRACE_READER" LOAD="$BUILD/selftests/soak/load" \
		IOTRACE_KO="$BUILD/$kernel/iotrace.ko" CPS_KO="$BUILD/$kernel/cps.ko" \
		CPS_SAMPLE_KO="$BUILD/$kernel/cps-drivers/sample/cps_sample.ko" \
		LEAKY_KO="$BUILD/$kernel/leaky/leaky.ko" selftests/soak/guest.sh "$seconds" "$cycles"
}

# total NUMBER EXPRESSION: over a recording's manifests, of which --split makes several.
total()
{
	# shellcheck disable=SC2086 # it may be a pattern
	jq -s "map($2) | add" "$OUT"/$1/*/manifest.json
}

# each_run FUNCTION: calls it with the variables of each line that readers.sh wrote.
each_run()
{
	local failures=0

	[ -s "$OUT/runs" ] || fail "no reader ran"
	while read -r number scope ending status calls requests options; do
		set +e
		(set -e; "$1") </dev/null
		# shellcheck disable=SC2181 # `set -e` has no effect within a condition
		if [ $? -ne 0 ]; then
			echo "in $OUT/$number: $scope $ending $options"
			failures=$((failures + 1))
		fi
	done <"$OUT/runs"
	[ "$failures" -eq 0 ]
}

# Also leaves the logs of each run in $TMP/logs.
replay()
{
	local run expected log

	rm -rf "$TMP/logs"
	for run in "$OUT/$number"/*; do
		expected=$(jq 'if .complete and .gap_count == 0 then 0 else 3 end' "$run/manifest.json")
		assert_status "$expected" "$IOTRACE_READER" logs "$run" -o "$TMP/logs"
		assert_no_match damaged "$TMP/stderr"
		assert_status "$expected" "$IOTRACE_READER" report --json "$run"
		[[ $ending != kill* && $options != *--no-logs* ]] || continue
		for log in "$run"/*/log/*; do
			cmp "$log" "$TMP/logs/${log#"$run"/}"
		done
	done
}

reads_back()
{
	case $ending in
	kill_early)
		assert_equal 137 "$status"
		return ;;
	kill)
		assert_equal 137 "$status"
		assert_equal false "$(total "$number" .complete)" ;;
	kill_late)
		[[ $status =~ ^(0|3|137)$ ]] || fail "status $status"
		# It may have died between closing the archive and replacing the manifest.
		"$IOTRACE_READER" logs "$OUT/$number" -o "$TMP/late" || [ $? -eq 3 ]
		return ;;
	*)
		if [ "$scope" = flight ]; then
			# Its status tells of losses between the saved runs too.
			assert_equal $(($(grep -c 'not whole' "$OUT/$number.said") ? 3 : 0)) "$status"
			assert_match 'Saved [1-9][0-9]* runs, and lost 0' "$OUT/$number.said"
		else
			assert_equal $(($(total "$number" .gap_count) ? 3 : 0)) "$status"
		fi
		assert_equal 0 "$(total "$number" '(.hooks.failed | length) + (if .complete then 0 else 1 end)')"
	esac
	replay
}

adds_up()
{
	local steps=$STEPS logged lost

	[[ $ending != kill* && $scope != flight ]] || return 0
	[ "$calls" -gt 0 ] || fail "the witnesses made no calls"
	if [[ $scope = witness || $scope = disk ]]; then
		assert_equal "$calls" "$(total "$number" '.events.vfs + .lost.vfs')"
	else
		# Whose calls were lost is not known, so this is exact only if none were.
		replay
		logged=$(cat "$TMP"/logs/vfs/log/* | grep -c ' READ [0-9]* witness ' || :)
		lost=$(total "$number" .lost.vfs)
		((logged <= calls && logged + lost >= calls)) ||
			fail "of $calls reads, $logged were logged, and $lost calls lost"
	fi
	[ "$scope" = disk ] || return 0
	[[ $options != *classic* ]] || steps=1
	assert_equal $((requests * steps)) "$(total "$number" '.events.block + .lost.block')"
}

# Otherwise the soak could pass without having troubled those hooks.
saw_metadata_calls_and_waits()
{
	local run

	for run in "$OUT"/*/*/manifest.json; do
		"$IOTRACE_READER" report --json "${run%/*}" 2>/dev/null || :
	done | jq -se '
		any(.[].processes[]?; .meta_calls > 0 and .reasons.run_queue > 0) and
		any(.[].processes[]?; .reasons.device + .reasons.journal + .reasons.lock > 0)'
}

rules_fired_and_stacks_were_taken()
{
	local run

	# There is one signal, so any other trigger is a rule's.
	jq -se 'any(.trigger | .op or .more > 0)' "$OUT"/*/*/manifest.json
	for run in "$OUT"/*/*/manifest.json; do
		"$IOTRACE_READER" slow --json -n 1000 "${run%/*}" 2>/dev/null || :
	done | jq -se 'any(.[].operations[]?; .stack | length > 2)'
}

flood_adds_up()
{
	local status calls

	read -r status calls <"$OUT/stored.calls"
	assert_equal 3 "$status"
	assert_equal "$calls" "$(total flood/stored '.events.vfs + .lost.vfs')"
	(($(total flood/stored .lost.vfs) > 0))
	(($(total flood/stored '.events.total + .lost.total') >= flood_events))
}

# From the fourth round on, the window is full. The merge keeps up to 16 MiB after a burst.
flight_recorder_stays_flat()
{
	local seen

	seen=$(sed -n 's/.*Saw \([0-9,]*\) events and 0 triggers.*/\1/p' "$OUT/in_memory.said")
	((${seen//,/} >= flood_events))
	assert_equal "" "$(ls "$OUT/flood/in_memory")"
	awk 'NR == 4 { kib = $1; written = $2 } END { exit !(kib && $1 <= kib + 16384 && $2 == written) }' \
		"$OUT/watched" || fail "KiB and bytes written after each round: $(<"$OUT/watched")"
}

file_systems_are_sound()
{
	e2fsck -fn "$TMP/ext4"
	xfs_repair -nf "$TMP/xfs"
}

swapped()
{
	assert_match '^pswpin [1-9]' "$OUT/rounds"
	assert_match '^pswpout [1-9]' "$OUT/rounds"
}

finds_planted_leaks()
{
	local kind

	for kind in 'slab: kmalloc-64' 'slab: kmalloc-128' vmalloc 'large kmalloc' pid percpu; do
		assert_match "^$kind:" "$OUT/planted"
	done
}

print_figures()
{
	echo "# Linux $kernel: $(<"$OUT/seconds") seconds," \
		"$(total '*' .events.total) events, $(total '*' .lost.total) lost"
	awk -v cycles="$(<"$OUT/cycles")" '{ killed += $4 == 137 } $2 ~ /witness|disk/ { exact++ } END {
		print "# " cycles " load cycles of iotrace.ko; " NR " reader runs: " killed + 0 " killed, " \
			exact + 0 " narrowed to what the kernel counted" }' "$OUT/runs"
	awk '/^pswp/ { swap += $2; next } $1 == "cps" { cps = $2; next } { rounds = rounds ", " $0 }
		END { print "# " cps " load cycles of cps.ko; " swap " pages swapped; rounds of" \
			substr(rounds, 2) }' "$OUT/rounds"
	echo "# flat out: $(total flood/stored .events.total) events, $(total flood/stored .lost.total) lost"
	echo "# the flight recorder's KiB after each round: $(cut -d ' ' -f 1 "$OUT/watched" | xargs)"
}

soak
tap_test "no kernel warning, and the data is intact" assert_equal 0 $?
tap_test "the file systems are sound" file_systems_are_sound
tap_test "the machine swapped" swapped
tap_test "every recording reads back" each_run reads_back
tap_test "recorded plus lost is what the kernel counted" each_run adds_up
tap_test "the recordings hold metadata calls and waits" saw_metadata_calls_and_waits
tap_test "rules fired, and stacks were taken" rules_fired_and_stacks_were_taken
tap_test "flat out, recorded plus lost is what the kernel counted" flood_adds_up
tap_test "with no trigger, memory is flat and nothing is written" flight_recorder_stays_flat
tap_test "the modules leave nothing behind" assert_no_match . "$OUT/leaks"
tap_test "planted leaks are found" finds_planted_leaks
[ ! -e "$OUT/seconds" ] || print_figures
tap_done
