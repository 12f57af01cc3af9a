#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# record --metrics, against the disk's own counters.
. selftests/tap.sh

METRICS=$TMP/iotrace.prom

# sum PATTERN: of the values on the lines that hold it.
sum()
{
	grep -F -- "$1" "$METRICS" | awk '{ sum += $NF } END { printf "%d\n", sum }'
}

# Bytes read and written, from the kernel.
disk_bytes()
{
	awk '{ printf "%d %d\n", $3 * 512, $7 * 512 }' /sys/block/vda/stat
}

# The second dd waits until the file shows the first. Its pages are written back in the next run, by
# the third one's fsync.
work()
{
	local recorder

	read -r _ _ _ recorder _ <"/proc/$PPID/stat"
	dd if=/dev/zero of=/dev/vda bs=64k count=10 oflag=direct status=none
	until grep -q 'direction="write"} 655360$' "$METRICS"; do
		sleep 0.5
	done
	cp "$METRICS" "$METRICS.during"
	# The last close of a device would write its pages back.
	exec 3</dev/vda
	dd if=/dev/zero of=/dev/vda bs=4k count=5 seek=1000 status=none
	kill -USR1 "$recorder"
	until runs=("${METRICS%/*}"/runs/*) && [ ${#runs[@]} -gt 1 ]; do
		sleep 0.5
	done
	dd if=/dev/vda of=/dev/vda bs=4k count=25 iflag=direct conv=fsync status=none
}

totals_equal_the_kernels_across_splits()
{
	local read written

	export METRICS
	export -f work
	read -r read written < <(disk_bytes)
	assert_status 0 "$IOTRACE_READER" -a -d /dev/vda --no-logs -o "$TMP/runs" \
		--metrics "$METRICS" -- timeout 120 bash -c work
	assert_equal "$(disk_bytes)" "$((read + $(sum 'device="vda",direction="read"'))) $((
		written + $(sum 'device="vda",direction="write"')))"
	assert_match '^iotrace_disk_bytes_total\{comm="dd",cgroup="/",.*"write"\} 778240$' "$METRICS"
	assert_match '^iotrace_fsyncs_total\{comm="dd",cgroup="/"\} 1$' "$METRICS"
	assert_match '^iotrace_wait_seconds_total\{comm="dd",.*reason="cpu"\}' "$METRICS"
	assert_match '^iotrace_recording 1$' "$METRICS.during"
	assert_match '^iotrace_recording 0$' "$METRICS"
	[ "$(find "$TMP/runs" -name manifest.json | wc -l)" -gt 1 ]
}

bad_file_is_refused_before_recording()
{
	assert_status 2 "$IOTRACE_READER" -o "$TMP/none" --metrics "$TMP" -- true
	assert_status 1 "$IOTRACE_READER" -o "$TMP/none" --metrics "$TMP/no/such" -- true
	assert_match "cannot create $TMP/no/such" "$TMP/stderr"
	assert_equal "" "$(ls "$TMP/none")"
}

insmod "$IOTRACE_KO"
tap_test "the bytes equal the disk's own counters, across splits" totals_equal_the_kernels_across_splits
tap_test "a file that cannot be kept is refused before recording" bad_file_is_refused_before_recording
rmmod iotrace
tap_done
