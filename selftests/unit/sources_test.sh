#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A trace reads the same however it is kept, a directory's newest run is found, and following ends.
set -o pipefail
. selftests/tap.sh

TRACES=$PWD/selftests/release/data/traces
ARCHIVE=$(echo "$TRACES"/full/*/raw_trace_*)
export TMPDIR=$TMP/spool
mkdir "$TMPDIR"

# report STATUS TRACE...: its tables. Text has no wall clock, and a pipe no name for its device.
report()
{
	assert_status "$1" "$IOTRACE_READER" report --json "${@:2}"
	jq -S 'del(.trace.wall_start_ns, .devices[].name, .findings[].title)' "$TMP/stdout"
}

# in_a_copy COMMAND...: in a directory that has vda.blktrace.0 and .1, and their text in vda.txt.
in_a_copy()
{
	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	cp "$TRACES"/blktrace/vda.* "$TMP/vda.txt" .
	"$@"
	assert_equal '' "$(ls -A "$TMPDIR")"
}

# reads_alike SCRIPT: it makes "it" of the copy.
reads_alike()
{
	bash -ec "$1"
	rm -f vda.*
	report 0 it | diff "$TMP/binary.json" -
	assert_no_match warning "$TMP/stderr"
	# shellcheck disable=SC2002 # for a pipe
	[ -d it ] || [ ! -e it ] || cat it | report 0 - | diff "$TMP/binary.json" -
}

# says STATUS MESSAGE SCRIPT
says()
{
	bash -ec "$3"
	assert_status "$1" "$IOTRACE_READER" report it
	assert_match "$2" "$TMP/stderr"
}

text_names_its_device()
{
	mv vda.txt it
	assert_status 0 "$IOTRACE_READER" report it -d vda
}

an_archive_comes_through_a_pipe()
{
	report 0 "$ARCHIVE" >"$TMP/archive.json"
	report 0 - < <(cat "$ARCHIVE") | diff "$TMP/archive.json" -
	report 0 <(cat "$ARCHIVE") | diff "$TMP/archive.json" -
}

no_room_to_unpack()
{
	assert_status 1 bash -c 'ulimit -f 1; exec "$@"' - "$IOTRACE_READER" report vda.txt
	assert_match 'File too large; set TMPDIR' "$TMP/stderr"
}

# newest_is RUN DIRECTORY
newest_is()
{
	assert_status 0 "$IOTRACE_READER" slow --json "$2"
	assert_equal "$(jq .run_id "$1/manifest.json")" "$(jq .run_id "$TMP/stdout")"
}

# edit_manifest RUN FILTER
edit_manifest()
{
	jq "$2" "$1/manifest.json" >"$TMP/manifest"
	mv "$TMP/manifest" "$1/manifest.json"
}

order_comes_from_the_runs()
{
	local runs=("$TRACES"/split/*) old=runs/IO_trace_analysis_20300101_000000
	local new=runs/IO_trace_analysis_20200101_000000

	mkdir runs archives
	cp -r "${runs[1]}" "$old"
	cp -r "${runs[2]}" "$new"
	edit_manifest "$new" '.previous_run_id = null'
	newest_is "$new" runs
	# The clock steps back between them.
	edit_manifest "$new" '.clocks.wall_start_ns = 1000'
	newest_is "$new" runs
	# Across boots there is only the wall clock.
	edit_manifest "$new" '.boot_id = "earlier"'
	newest_is "$old" runs
	cp "$old"/raw_trace_* archives/raw_trace_20300101_000000.tar.gz
	cp "$new"/raw_trace_* archives/raw_trace_20200101_000000.tar.gz
	newest_is "$new" archives
}

the_releases_pieces_join()
{
	local layer

	assert_status 0 "$IOTRACE_READER" logs "$TRACES/split" -o logs
	for layer in vfs block cache; do
		tail -qn +2 "$TRACES"/split/*/"$layer"/log/* | diff - <(tail -n +2 logs/"$layer"/log/*)
	done
	report 0 "$TRACES/split" >whole.json
	report 0 "$TRACES"/split/*4[56] "$TRACES"/split/*4[234]/raw_trace_* | diff whole.json -
	assert_status 2 "$IOTRACE_READER" report "$TRACES"/split/*42 "$TRACES"/full/*
	cp -r "$TRACES/split" runs
	assert_status 2 "$IOTRACE_READER" export runs -f perfetto -o runs/*46/raw_trace_*
	diff -r "$TRACES/split" runs
}

a_missing_piece_is_a_gap()
{
	cp -r "$TRACES/split" runs
	rm -r runs/*43
	assert_status 3 "$IOTRACE_READER" report --json runs
	assert_match '1\.0 s of the recording is missing before runs/.*44/' "$TMP/stderr"
	jq -e --argjson writes "$(cat runs/*/vfs/log/* | grep -c ' WRITE ')" \
		'.findings[0].id == "lost_events" and .operations.WRITE.n == $writes' "$TMP/stdout"
}

top_follows_into_the_next_piece()
{
	local top

	mkdir runs later
	cp -r "$TRACES"/split/*4[23] runs
	cp -r "$TRACES"/split/*4[456] later
	timeout 60 "$IOTRACE_READER" top --batch --total runs >followed 2>said &
	top=$!
	until grep -q '2 runs' said; do
		kill -0 "$top"
		sleep 0.1
	done
	for run in later/*; do
		mv "$run" runs
	done
	wait "$top"
	"$IOTRACE_READER" top --batch --total runs >whole
	assert_match ' perl$' followed
	diff <(sed 1d whole) <(sed 1d followed)
}

cut_archive()
{
	head -c $(($(stat -c %s "$ARCHIVE") - 200)) "$ARCHIVE"
}

top_ends_on_a_killed_run()
{
	cut_archive >killed.tar.gz
	touch -d '1 minute ago' killed.tar.gz
	assert_status 3 timeout 60 "$IOTRACE_READER" top --batch --total killed.tar.gz
	assert_match ' dd$' "$TMP/stdout"
	assert_match 'is cut' "$TMP/stderr"
	assert_status 3 timeout 60 "$IOTRACE_READER" top --batch --total - < <(cut_archive)
}

# The script holds the recorder's lock. That top has printed a table shows that it is waiting.
top_waits_for_a_silent_recorder()
{
	local top

	cut_archive >silent.tar.gz
	touch -d '1 minute ago' silent.tar.gz
	exec 9<silent.tar.gz
	flock 9
	timeout 60 "$IOTRACE_READER" top --batch -i 100ms silent.tar.gz >tables 9<&- &
	top=$!
	while [ "$(grep -c '^#' tables)" -le "$1" ]; do
		kill -0 "$top"
		sleep 0.1
	done
	tail -c 200 "$ARCHIVE" >>silent.tar.gz
	wait "$top"
}

# requests LOSES: 400 writes of 1 MiB, 1 ms apart. Those for which perl's LOSES holds never end.
requests()
{
	perl -e 'for $i (1 .. 400) {
		$line = "8,0 0 0 0.%09d 7 %s W " . 2048 * $i . " + 2048 [%s]\n";
		printf $line, $i * 1e6, $_, "dd" for qw(Q G D);
		printf $line, $i * 1e6 + 5e5, "C", 0 unless eval $ARGV[0];
	}' "$1" | "$IOTRACE_READER" report --json - | jq -c '[.processes[0].disk_write_bytes / 1048576,
		(.overall.requests.write | .bytes / 1048576, .n, .unfinished, .max_ns),
		any(.findings[]; .id == "missing_completions")]'
}

# shellcheck disable=SC2016 # for perl
dropped_completions_are_found_and_counted()
{
	assert_equal '[400,400,400,100,500000,true]' "$(requests '$i % 4 == 0')"
	assert_equal '[400,400,400,400,null,true]' "$(requests 1)"
	# These were in flight when the trace ended.
	assert_equal '[400,400,400,3,500000,false]' "$(requests '$i > 397')"
}

# Two reads, 0.5 s apart. fio can only be late, so a busy machine does not matter.
fio_replays_the_first_pause()
{
	local read='8,0 0 0 %s 1 D R %d + %d [dd]\n'

	# shellcheck disable=SC2059 # it is a format
	printf "$read" 0.000000000 0 "$1" 0.500000000 64 "$1" >two.txt
	assert_status 0 "$IOTRACE_READER" export two.txt -f fio -o log
	assert_match "$2" "$TMP/stderr"
	fio --name=replay --read_iolog=log --output-format=json | jq -e '.jobs[0].job_runtime >= 490'
}

blkparse -i "$TRACES/blktrace/vda" >"$TMP/vda.txt"
report 0 "$TRACES/blktrace/vda" >"$TMP/binary.json"

while IFS='|' read -r name script; do
	tap_test "reads alike: $name" in_a_copy reads_alike "$script"
done <<-'EOF'
	text|mv vda.txt it
	text with no summary or last newline|blkparse -q -i vda | grep -v ^Input | head -c -1 >it
	text with times and processes|blkparse -t -s -i vda >it
	text with a title, comments and CRLF|{ echo '$ blkparse -i vda'; sed '9i # here' vda.txt; } | sed 's/$/\r/' >it
	text with a byte order mark|{ printf '\xef\xbb\xbf'; cat vda.txt; } >it
	gzipped text|gzip <vda.txt >it
	a gzipped dump|blkparse -O -i vda -d dump && gzip <dump >it
	a gzipped set|for n in 0 1; do gzip <vda.blktrace.$n >it.blktrace.$n.gz; done
	one CPU's buffers after another's|cat vda.blktrace.1 vda.blktrace.0 >it
	a directory with a set and its text|mkdir it && mv vda.* it
	a directory with text and notes|mkdir it && mv vda.txt it && echo notes >it/README
	a tar file of gzipped files|gzip vda.b* && cp vda.txt ._vda.blktrace.0 && tar cf it vda.blktrace.{1,0}.gz ._*
	a gzipped tar file with long names|d=$(printf %0200d 0) && mkdir $d && mv vda.* $d && tar czf it $d
	a POSIX tar file with long names|d=$(printf %0200d 0) && mkdir $d && mv vda.* $d && tar --posix -cf it $d
	a tar file of text|tar cf it vda.txt
EOF
while IFS='|' read -r status message script; do
	tap_test "says: $message" in_a_copy says "$status" "$message" "$script"
done <<-'EOF'
	1|line 1 is not in blkparse's default format: 'A 20120'|blkparse -i vda -f '%a %S\n' >it
	1|line 6 is not in .*'issue 20120'|blkparse -i vda -F 'D,issue %S\n' >it
	1|line 2 is not in .* 65536 dd'|blkparse -i vda -F 'Q,%D %c %s %T.%9t %p %a %d %S %N %C\n' >it
	1|is not in .*'CPU0|cat vda.txt vda.txt >it
	1|zero byte in line 5|sed '5s/^/\x00/' vda.txt >it
	1|is UTF-16 text|iconv -t utf-16 vda.txt >it
	1|compressed by other than gzip|xz <vda.txt >it
	1|holds several traces|mkdir it && cp vda.txt it/a && cp vda.txt it/b
	1|two captures of device 254:0|mkdir a b && cp vda.b* a && cp vda.b* b && tar cf it a b
	1|there is no trace in it|mkdir it
	3|is cut inside line 20|head -n 20 vda.txt | head -c -9 >it
	3|line 101: an event is out of order|{ head -n 100 vda.txt; head -n 1 vda.txt; } >it
	3|gzip cannot read all of it|gzip <vda.txt | head -c -4 >it
	3|it/vda.blktrace.0 is missing|tar cf it vda.blktrace.1
	3|damaged after the start of vda.blktrace.0|tar cf - vda.b* | head -c 3584 >it
EOF
tap_test "text names its device" in_a_copy text_names_its_device
tap_test "fio replays the first pause" in_a_copy fio_replays_the_first_pause 8 'Add --direct=1'
tap_test "fio cannot replay part of a block directly" \
	in_a_copy fio_replays_the_first_pause 3 'Leave out --direct=1: 2 of'
tap_test "dropped completions are found and counted" dropped_completions_are_found_and_counted
tap_test "no room to unpack" in_a_copy no_room_to_unpack
tap_test "an archive comes through a pipe" an_archive_comes_through_a_pipe
tap_test "order comes from the runs, not their names" in_a_copy order_comes_from_the_runs
tap_test "the release's pieces join" in_a_copy the_releases_pieces_join
tap_test "a missing piece is a gap" in_a_copy a_missing_piece_is_a_gap
tap_test "top follows into the next piece" in_a_copy top_follows_into_the_next_piece
tap_test "top ends on a killed run" in_a_copy top_ends_on_a_killed_run
tap_test "top waits for a silent recorder" in_a_copy top_waits_for_a_silent_recorder \
	"$("$IOTRACE_READER" top --batch -i 100ms "$ARCHIVE" | grep -c '^#')"
tap_done
