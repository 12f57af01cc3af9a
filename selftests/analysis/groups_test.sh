#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Names, filters and figures in the report, on real workloads whose amounts are known.
# shellcheck disable=SC2016 # jq's variables
. selftests/analysis/lib.sh

MIB=$((1 << 20))

a_process_is_all_its_threads()
{
	report "$DIR/all" --path 'thread.*' --path 'x.*' --sort bytes
	holds ".groups[0] | .name == \"server\" and .write_bytes == 16 * $MIB and
		.disk_write_bytes == .write_bytes"
	report "$DIR/all" --by thread
	holds "[.groups[] | select(.name // \"\" | test(\"^worker-\")).disk_write_bytes] ==
		[range(16) | $MIB]"
}

a_file_has_its_last_name()
{
	report "$DIR/all"
	holds "[.files[] | select(.path // \"\" | test(\"/x[.]\")) |
		.path, .earlier_paths, .read_bytes, .write_bytes] ==
		[\"/mnt/ext4/x.final\", [\"/mnt/ext4/x.tmp\"], 4 * $MIB, 4 * $MIB]"
	holds '[.files[] | select(.path // "" | test("/app.log")) | [.path, .write_bytes]] | sort ==
		[["/mnt/ext4/app.log", 6], ["/mnt/ext4/app.log.1", 4]]'
}

a_clone_writes_no_page_and_a_copy_does()
{
	report "$DIR/all" --path /mnt/xfs/clone
	holds ".cache.written_pages == 0 and .amplification.write.program_bytes == 0 and
		.operations.WRITE.bytes == 2 * $MIB"
	report "$DIR/all" --path /mnt/ext4/copy
	holds ".cache.written_pages == 512 and .amplification.write.program_bytes == 2 * $MIB"
}

# The flusher may write a page before the last store to it, and so write it twice.
stores_to_a_mapping_are_no_reads()
{
	report "$DIR/all" --path /mnt/xfs/mapped
	holds ".amplification.read.program_bytes == 0 and .operations.FAULT.n > 0 and
		(.files[] | select(.inode > 0).disk_write_bytes) >= 8 * $MIB"
}

bytes_asked_for_are_not_shown_as_moved()
{
	report "$DIR/no-results" --path big
	holds ".files[0] | .read_bytes == null and .unconfirmed_read_bytes == 64 * $MIB and
		.hit_pages == 512"
	holds '.operations.READ.bytes == null and .amplification == {}'
	"$IOTRACE_READER" top "$DIR/no-results" --path big --total >"$TMP/top"
	assert_equal - "$(awk '$11 == "dd" { print $3 }' "$TMP/top")"
}

small_files_are_rounded_up()
{
	report "$DIR/all" --comm tar
	holds '.findings[] | select(.id == "write_amplification") | .comm == "tar" and
		(.evidence | test("Rounding up .* 300 small files")) and (.next_step | test("sync") | not)'
}

the_journal_has_a_cause_that_wrote_no_data()
{
	report "$DIR/chmods"
	holds '.findings[] | select(.id == "journal_traffic") | .comm == "chmod" and
		(.evidence | test("made 600 of"))'
}

# The backup has made the disk slow.
SLOW='(.devices[] | select(.name == "slow")) as $disk |
	$disk.requests.read.n == 120 and $disk.origins.selected_bytes == 20 * 4096 and
	all(.processes[]; .comm != "backup") and
	any(.findings[]; .id == "slow_device" and .dev == $disk.dev and .comm == "backup")'

a_filter_leaves_the_facts_of_a_device()
{
	local facts='.devices[] | del(.origins.selected_bytes, .origins.selected_ratio)'

	report "$DIR/all"
	jq "$facts" "$TMP/stdout" >"$TMP/facts"
	report "$DIR/all" --comm database
	holds "$SLOW"
	jq "$facts" "$TMP/stdout" | diff "$TMP/facts" -
}

a_filtered_recording_does_too_and_says_so()
{
	report "$DIR/filtered" --comm database
	holds "$SLOW"
	holds '[.trace.filters[] | [.stage, .kind, .value]] == [["recording", "cgroup", "/db"],
		["recording", "device", "/dev/slow"], ["reading", "comm", "database"]]'
	report "$DIR/no-results"
	holds '.trace.filters == [{stage: "recording", kind: "command", value: "dd"}]'
	"$IOTRACE_READER" anonymize "$DIR/filtered" -o "$TMP/anonymous"
	report "$TMP/anonymous"
	holds '[.trace.filters[] | [.kind, .value]] == [["process", null], ["device", null]]'
	rm -r "$TMP/anonymous"
}

time_is_split_by_reason()
{
	report "$DIR/filtered"
	holds 'all(.groups[], .files[]; (.reasons | add) == .wait_ns) and
		([.reasons[].ns] | add) == ([.groups[].wait_ns] | add)'
	holds '.groups[] | select(.name == "database") | .reasons.device >= 20 * 20e6'
	assert_status 0 "$IOTRACE_READER" report "$DIR/filtered" --brief --path /dev/slow
	assert_equal 'Findings,Where the time went' "$(sed -n 's/^== //p' "$TMP/stdout" | head -n 2 | paste -sd,)"
	assert_match '^== Processes' "$TMP/stdout"
	assert_no_match '^== (Operations|Phases)' "$TMP/stdout"
	report "$DIR/filtered" --path /dev/slow
	"$IOTRACE_READER" top "$DIR/filtered" --path /dev/slow --total >"$TMP/top"
	assert_equal "$(jq -r '.groups[] | select(.name == "database") | .main_wait' "$TMP/stdout")" \
		"$(awk '$11 == "database" { print $13 }' "$TMP/top")"
}

# Latencies follow the host's load, so diff_test.c judges those.
diff_sees_batching()
{
	assert_status 0 "$IOTRACE_READER" diff "$DIR/single" "$DIR/batched" --json
	holds 'any(.changes[]; .what == "fsyncs" and .before == 84 and .after == 4)'
}

for kernel in $KERNELS; do
	DIR=$TMP/$kernel
	tap_test "$kernel: a guest records the workloads" \
		in_guest "$kernel" groups_guest.sh "$DIR" --cpus 1 --disk 64M --disk 320M
	for test in a_process_is_all_its_threads a_file_has_its_last_name \
		a_clone_writes_no_page_and_a_copy_does stores_to_a_mapping_are_no_reads \
		bytes_asked_for_are_not_shown_as_moved small_files_are_rounded_up \
		the_journal_has_a_cause_that_wrote_no_data \
		a_filter_leaves_the_facts_of_a_device a_filtered_recording_does_too_and_says_so \
		time_is_split_by_reason diff_sees_batching; do
		tap_test "$kernel: ${test//_/ }" $test
	done
done
tap_done
