#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The report on real workloads: each finding, what btt cannot give, and the page in a browser.
# shellcheck disable=SC2016 # jq's variables
. selftests/analysis/lib.sh

pid_of()
{
	cat "$DIR/$1.prerun.txt"
}

# finds ID JOB [CONDITION]: in the name of that job, and on its disk.
finds()
{
	local disk=${2/delayed/dm-0}

	report "$DIR/disks"
	holds --arg id "$1" --arg disk "${disk/broken/dm-1}" --argjson pid "$(pid_of "$2")" '
		(.devices[] | select(.name == $disk).dev) as $dev | any(.findings[];
			.id == $id and .dev == $dev and .pid == $pid and ('"${3:-true}"'))'
}

# finds_only JOB ID ID
finds_only()
{
	holds "[.findings[] | select(.pid == $(pid_of "$1")).id] | inside([\"$2\", \"$3\"])"
}

# Waiting for a slot, in the queue and in a plug all come before D.
waits_are_told_apart()
{
	report "$DIR/disks"
	finds_only slots request_wait slow_device
	finds_only queue scheduler_wait slow_device
	finds_only plug plugging idle_device
}

await_is_the_sum_of_its_phases()
{
	report "$DIR/disks" -d queue
	holds '.devices[0] | (.phases | .Q2G.avg_ns + .G2I.avg_ns + .I2D.avg_ns) as $before |
		.phases.I2D.n == 64 and (.load.scheduler_ns - $before | fabs) <= 2 and
		(.load.await_ns - $before - .phases.D2C.avg_ns | fabs) <= 3'
}

a_healthy_workload_gets_no_alarm()
{
	report "$DIR/healthy"
	holds '[.devices[].phases.Q2C.n >= 3000] == [true, true]'
	# fio pauses between its jobs on the file system.
	holds '(.devices[] | select(.name == "ext4").dev) as $dev |
		all(.findings[]; .id == "idle_device" and .dev == $dev)'
	assert_status 0 "$IOTRACE_READER" report "$DIR/healthy" -d healthy
	assert_match '^None: nothing here' "$TMP/stdout"
}

# The jq expression for a job's row.
job()
{
	echo "(.processes[] | select(.pid == $(pid_of "$1")))"
}

processes_and_files_equal_fios_totals()
{
	report "$DIR/healthy"
	for job in healthy copy scan lookup hot; do
		holds --slurpfile fio "$DIR/healthy.json" --arg job "$job" "$(job "$job")"' as $row |
			$fio[0].jobs[] | select(.jobname == $job) |
			$row.read_bytes == .read.io_bytes and $row.write_bytes == .write.io_bytes'
	done
	holds "$(job scan) | .miss_pages == 2048 and .hit_ratio == 0 and .sequential_ratio == 1"
	holds "$(job lookup) | .sequential_ratio < 0.05 and .disk_read_bytes >= .read_bytes"
	holds "$(job copy).fsyncs == 1 and ($(job hot) | .hit_pages + .miss_pages == 5120)"
	holds '[.files[] | select(.path == "/mnt/copy" and .inode > 0) |
		.write_bytes, .disk_write_bytes] == [4194304, 4194304]'
	holds '([.cgroups[].calls] | add) == ([.processes[].calls] | add) and
		(.amplification.write.factor | . >= 1 and . < 1.2) and
		(.sizes[] | select(.up_to_bytes == 65536) | .read_calls == 128 and .write_calls == 64)'
	report "$DIR/healthy" --sort misses -n 1
	holds "[.processes[].pid] == [$(pid_of scan)]"
}

# A list in order of use, searched from its head, on the offsets of the reads.
the_miss_curve_is_a_real_lrus()
{
	"$IOTRACE_READER" export "$DIR/healthy" -p "$(pid_of hot)" --format csv -o "$DIR/csv"
	sqlite3 :memory: ".import --csv $DIR/csv/vfs.csv v" \
		"select offset from v where op = 'READ' order by time_ns + 0" | awk '
	{
		for (depth = 0; depth < size && list[depth] != $1; depth++)
			;
		print depth < size ? depth : 1e9
		size += depth == size
		for (; depth > 0; depth--)
			list[depth] = list[depth - 1]
		list[0] = $1
	}' >"$DIR/depths"
	report "$DIR/healthy" -p "$(pid_of hot)"
	holds --slurpfile depths "$DIR/depths" '.miss_ratio_curve | length >= 6 and
		.[0].miss_ratio > .[-1].miss_ratio + 0.2 and all(.[]; (.cache_bytes / 4096) as $pages |
		(.miss_ratio - ([$depths[] | select(. >= $pages)] | length) / 5120 | fabs) < 1e-9)'
}

finds_wasted_readahead()
{
	report "$DIR/readahead"
	holds '.cache.miss_pages == 192 and any(.findings[]; .id == "wasted_readahead" and
		.comm == "head" and (.path | startswith("/mnt/small")))'
}

# The first recording has fio's start, with its libraries not yet in the cache.
a_cold_start_wastes_no_readahead()
{
	report "$DIR/disks"
	holds '.cache.readahead_unused_pages > 512 and all(.findings[]; .id != "wasted_readahead")'
}

finds_in_commits()
{
	report "$DIR/fsync"
	holds --arg id "$1" --argjson pid "$(pid_of commit)" \
		'any(.findings[]; .id == $id and .pid == $pid and .path == "/mnt/wal")'
	holds --slurpfile fio "$DIR/fsync.json" '.amplification.write.program_bytes == 8000 and
		.operations.FSYNC.n >= 79 and .operations.FSYNC.p50_ns > 5e6 and
		.operations.FSYNC.max_ns <= $fio[0].jobs[0].sync.lat_ns.max'
}

losses_and_gaps_come_first()
{
	STATUS=3 report "$DIR/lossy"
	holds --slurpfile manifest "$DIR"/lossy/*/manifest.json '.findings[0].id == "lost_events" and
		.trace.lost > 10000 and .trace.lost == $manifest[0].lost.total and
		([.gaps[].lost] | add) == .trace.lost and all(.gaps[]; .from_s <= .to_s)'
	assert_status 3 "$IOTRACE_READER" report "$DIR/lossy"
	assert_match '^1\. Warning: The trace lost events' "$TMP/stdout"
	assert_match '^== Gaps' "$TMP/stdout"
}

a_failed_hook_and_a_full_join_are_findings()
{
	STATUS=3 report "$DIR/hookless"
	holds '.findings[0].id == "failed_hooks"'
	report "$DIR/forgetful"
	holds '.trace.forgotten >= 192 - 64 and any(.findings[]; .id == "forgotten")'
}

the_journal_stands_apart()
{
	report "$DIR/fsync"
	holds '.classes.journal.write_bytes as $journal | $journal > 0 and
		([.processes[] | select(.comm // "" | startswith("jbd2/")).disk_write_bytes] | add) ==
			$journal'
}

a_cut_archive_says_so()
{
	local archives=("$DIR"/healthy/*/*.tar.gz)

	head -c $(($(stat -c %s "${archives[0]}") / 2)) "${archives[0]}" >"$DIR/cut.tar.gz"
	STATUS=3 report "$DIR/cut.tar.gz"
	holds '.findings[0].id == "incomplete_trace" and .trace.events > 0'
}

manifest_keys()
{
	jq -r 'paths | map(strings) | join(".")' "$@" | sort -u
}

manifests_keep_the_releases_keys()
{
	manifest_keys selftests/release/data/traces/*/*/manifest.json >"$DIR/keys"
	assert_match '^gaps\.first_ns$' "$DIR/keys"
	assert_equal '' "$(manifest_keys "$DIR"/*/*/manifest.json | comm -23 "$DIR/keys" -)"
}

NAME='/mnt/</script><img src=x onerror=alert(1)>\x22'\''&amp;\x1b[31m\x0a\xffЯ'

names_stay_text()
{
	report "$DIR/names"
	holds --arg name "$NAME" 'any(.files[]; .path == $name) and any(.processes[]; .comm == "<b>dd&")'
	LC_ALL=C assert_status 0 "$IOTRACE_READER" report "$DIR/names"
	grep -qF "$NAME" "$TMP/stdout"
	assert_no_match $'\e' "$TMP/stdout"
}

the_page_zooms_and_sorts()
{
	browse "$DIR/healthy"
	holds '(.ink | length == 8 and min > 20) and (.ticks | unique | length == 1) and .curves > 0 and (.slowest | test("10\\. "))'
	holds '(.zoomed | max < 0.5 and min == max) and (.reset | min > 0.95)'
	holds '.sorted as [$down, $up] | ($up | length > 8) and $up == ($up | sort) and
		$down == ($up | reverse)'
}

the_page_shows_findings()
{
	browse "$DIR/disks"
	holds '.findings | contains(["slow_device", "request_wait", "idle_device"])'
}

names_stay_text_in_the_page()
{
	browse "$DIR/names"
	holds --arg name "$NAME" '(.names | contains([$name, "<b>dd&"])) and (.slowest | contains($name)) and
		(.narrowed | any(startswith("<b>dd& (pid ")))'
}

an_empty_page_is_sound()
{
	browse "$DIR/names" --comm nobody
	holds '.findings == [] and .ink == []'
}

for kernel in $KERNELS; do
	DIR=$TMP/$kernel
	tap_test "$kernel: a guest records the workloads" \
		in_guest "$kernel" findings_guest.sh "$DIR" --icount
	tap_test "$kernel: a slow device" finds slow_device slow '.title | test("is slow")'
	tap_test "$kernel: an overloaded one" finds slow_device crowded '.title | test("overloaded")'
	tap_test "$kernel: time in the device" finds device_bound bound
	tap_test "$kernel: waiting for a slot" finds request_wait slots
	tap_test "$kernel: waiting in the scheduler" finds scheduler_wait queue
	tap_test "$kernel: plugging" finds plugging plug
	tap_test "$kernel: an idle device" finds idle_device idle
	tap_test "$kernel: a slow layer" finds slow_layer delayed
	tap_test "$kernel: failing requests" finds io_errors broken '.evidence | startswith("3 of 3")'
	tap_test "$kernel: an fsync-bound writer" finds_in_commits fsync_bound
	tap_test "$kernel: write amplification" finds_in_commits write_amplification
	for test in finds_wasted_readahead waits_are_told_apart await_is_the_sum_of_its_phases \
		a_healthy_workload_gets_no_alarm processes_and_files_equal_fios_totals \
		the_miss_curve_is_a_real_lrus losses_and_gaps_come_first a_cut_archive_says_so \
		a_failed_hook_and_a_full_join_are_findings the_journal_stands_apart \
		a_cold_start_wastes_no_readahead manifests_keep_the_releases_keys names_stay_text; do
		tap_test "$kernel: ${test//_/ }" $test
	done
done
# The page is the same whichever kernel recorded.
for test in the_page_zooms_and_sorts the_page_shows_findings names_stay_text_in_the_page \
	an_empty_page_is_sound; do
	tap_test "${test//_/ }" $test
done
tap_done
