#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Our tables against btt's on real captures, and our blktrace export against the tools that read it.
. selftests/analysis/lib.sh

HERE=$PWD/selftests/analysis/report

# agrees_with_btt DUMP: each figure that it prints equals the last report's to its last digit.
agrees_with_btt()
{
	jq -r '(.devices[], .overall + {dev: "all"}) | .dev as $dev | paths(numbers) as $path |
		"\($dev)/\($path | join("/")) \(getpath($path))"' "$TMP/stdout" >ours
	btt -A -i "$1" | awk -f "$HERE/btt_facts.awk" >theirs
	awk 'NR == FNR { ours[$1] = $2; next }
	{
		scale = sub(/%$/, "", $1) ? 100 : 1
		digits = index($2, ".") ? length($2) - index($2, ".") : 0
		# btt sums the time plugged in floating point, which blurs its ninth decimal.
		slack = digits ? 0.5001 / 10 ^ (digits > 6 ? 6 : digits) : 0
		off = scale * ours[$1] - $2
		if (ours[$1] == "" || off > slack || -off > slack) {
			print $1 ": btt has " $2 ", and we " ours[$1]
			wrong = 1
		}
	}
	END { exit wrong }' ours theirs
	for table in phases/{Q2Q,Q2G,G2I,Q2M,I2D,M2D,D2C,Q2C} overhead merges seeks/{Q2Q,D2D} plugs; do
		assert_match "/$table/" theirs
	done
}

dump()
{
	blkparse -q -O -d "$1" "${@:2}" >/dev/null
}

tables_equal_btts()
{
	cd "$DIR/mixed"
	dump dump -i sda -i sdb
	blkparse -i sda -f '%c %a\n' >events
	for event in '0 Q' '1 Q' '2 Q' ' M' ' F' ' I'; do
		assert_match "$event\$" events
	done
	report sda sdb
	holds '[.devices[].name] == ["sda", "sdb"]'
	agrees_with_btt dump
	report dump
	agrees_with_btt dump
}

# A slow clock source gives many events on different CPUs one time. Here it ticks every 50 us.
ties_fall_as_in_blkparse()
{
	local file

	mkdir "$DIR/ties"
	cd "$DIR/ties"
	for file in ../mixed/sda.blktrace.*; do
		perl -e 'while (read STDIN, $event, 48) {
			($time, $more) = unpack "x8 Q x30 S", $event;
			substr($event, 8, 8) = pack "Q", $time - $time % 50000;
			read STDIN, $event, $more, 48;
			print $event;
		}' <"$file" >"${file##*/}"
	done
	dump dump -i sda
	report dump
	jq '.devices[0] | del(.name)' "$TMP/stdout" >in_their_order
	report sda
	jq '.devices[0] | del(.name)' "$TMP/stdout" | diff in_their_order -
}

# nth FILE COLUMN FRACTION: the size of the value at that rank.
nth()
{
	awk -v column="$2" '{ sub(/^-/, "", $column); print $column }' "$1" | sort -g |
		awk -v rank="$3" '{ all[NR] = $1 } END { n = NR * rank; print all[int(n) + (n > int(n))] }'
}

distributions_match_btts_lists()
{
	local number

	cd "$DIR/mixed"
	dump sda.dump -i sda
	btt -i sda.dump -s seek -l latency >/dev/null
	report sda
	for seek in Q2Q D2D; do
		number=$(nth seek_*"${seek,,}"_c.dat 2 0.5)
		holds ".devices[0].seeks.$seek.median == $number"
		number=$(awk '{ n[$2 < 0 ? -$2 : $2]++ } END { for (d in n) print n[d], d }' \
			seek_*"${seek,,}"_c.dat | sort -k1,1nr -k2,2n | awk 'NR == 1 { print $2 }')
		holds ".devices[0].seeks.$seek.mode == $number"
	done
	for rank in 50 99 999; do
		number=$(nth latency_*_d2c.dat 2 "0.$rank")
		holds ".devices[0].phases.D2C.p${rank}_ns / 1e9 / $number | . > 0.99 and . < 1.01"
	done
}

# counts_as_the_kernel TRACE...: the first device's reads, writes and flushes, as in ./stat.
counts_as_the_kernel()
{
	local before after

	{ read -ra before; read -ra after; } <stat
	report "$@"
	holds ".devices[0].requests | .read.n == $((after[0] - before[0])) and
		.read.bytes == 512 * $((after[2] - before[2])) and
		.write.bytes == 512 * $((after[6] - before[6])) and
		.flush.n == $((after[15] - before[15])) and .flush.n > 0"
}

bytes_equal_fios_and_the_kernels()
{
	cd "$DIR/mixed"
	for trace in "sda sdb" own; do
		# shellcheck disable=SC2086 # a list of words
		counts_as_the_kernel $trace
		# shellcheck disable=SC2016 # jq's variables
		holds --slurpfile fio fio.json '$fio[0].jobs as $jobs |
			([.processes[].disk_read_bytes] | add) == ([$jobs[].read.io_bytes] | add) and
			([.processes[].disk_write_bytes] | add) == ([$jobs[].write.io_bytes] | add)'
	done
}

# btt never sees a split bio end. Ten were split in four, so forty pieces go from G to C.
splits_count_as_their_pieces()
{
	cd "$DIR/split"
	dump dump -i sda
	btt -i dump >btt.txt
	assert_no_match '^(D2C|Q2C)' btt.txt
	for trace in sda own; do
		report "$trace"
		holds '.devices[0] | .merges.queued == 10 and .merges.splits == 30 and
			.phases.Q2Q.n == 9 and ([.phases | .Q2G, .D2C, .Q2C | .n] == [40, 40, 40])'
	done
	# One write at a time, so a piece's Q is the latest.
	read -r total longest < <(blkparse -q -i sda -f '%a %T%9t\n' | tr ' ' 0 | awk '
		{ time = substr($0, 2) + 0 }
		/^Q/ { queued = time }
		/^C/ { total += time - queued; if (time - queued > longest) longest = time - queued }
		END { printf "%.0f %.0f\n", total, longest }')
	report sda
	holds ".devices[0].phases.Q2C | .max_ns == $longest and (.avg_ns - $total / 40 | fabs) <= 0.5"
}

a_stacked_bio_counts_once()
{
	local splits

	cd "$DIR/stacked"
	splits=$(blkparse -q -f '%a\n' -i dm-0 | grep -c '^X')
	for trace in "sdb dm-0" own; do
		# shellcheck disable=SC2086 # a list of words
		counts_as_the_kernel $trace
		# shellcheck disable=SC2016 # jq's variables
		holds --argjson splits "$splits" '.devices as [$disk, $volume] |
			$volume.load.beneath == "sdb" and
			$volume.merges.splits == $splits and
			$volume.phases.Q2C.n == $volume.merges.queued and
			$disk.phases.Q2C.n == $disk.merges.queued and
			$volume.requests.write.bytes == $disk.requests.write.bytes and
			.overall.requests == $disk.requests and
			([.processes[].disk_write_bytes] | add) == $disk.requests.write.bytes and
			([.processes[] | select(.comm == "dd").disk_write_bytes] | add) == 20 * 96 * 1024'
	done
}

# The model must make the same requests of blktrace's events as of the module's.
imports_join_as_ours_do()
{
	local requests='select count(distinct request_id), sum(bytes), sum(device_ns = "") from b'

	for capture in 'mixed sda sdb' 'split sda' 'stacked sdb dm-0'; do
		cd "$DIR/${capture%% *}"
		"$IOTRACE_READER" export own --format csv -o own.csv
		# shellcheck disable=SC2086 # a list of words
		"$IOTRACE_READER" export ${capture#* } --format csv -o imported.csv
		assert_equal "$(sqlite3 :memory: '.import --csv own.csv/block.csv b' "$requests")" \
			"$(sqlite3 :memory: '.import --csv imported.csv/block.csv b' "$requests")"
	done
}

btt_on_our_export_agrees()
{
	cd "$DIR/mixed"
	: >export.blktrace.7
	"$IOTRACE_READER" export own --format blktrace -o export
	[ ! -e export.blktrace.7 ] || fail "a file of an older set was left"
	dump export.dump -i export 2>complaints
	assert_no_match . complaints
	report own
	agrees_with_btt export.dump
	jq '[.devices[] | del(.name, .load, .origins)]' "$TMP/stdout" >own.json
	report export
	# blktrace's format has no room for origins.
	holds 'all(.devices[]; .origins.unknown_bytes == null)'
	jq '[.devices[] | del(.name, .load, .origins)]' "$TMP/stdout" | diff own.json -
}

# Times aside, blkparse must print the same lines of our export as of blktrace's own capture.
our_export_reads_as_blktraces()
{
	local format=(-q -f '%D %c %a %d %S %N %e\n' -F 'U,%D %c %a %U\n' -F 'A,%D %c %a %d %S %N %p %C %P\n'
		      -F 'Q,%D %c %a %d %S %N %p %C\n' -F 'X,%D %c %a %d %S %U %p %C\n')

	for capture in 'mixed sda -i sdb' 'split sda' 'stacked sdb -i dm-0'; do
		cd "$DIR/${capture%% *}"
		"$IOTRACE_READER" export own --format blktrace -o export
		# shellcheck disable=SC2086 # a list of words
		blkparse "${format[@]}" -i ${capture#* } | grep -vE ' m |^Input' | sort >theirs
		blkparse "${format[@]}" -i export | grep -v '^Input' | sort >ours
		assert_match ' Q W' theirs
		diff theirs ours
	done
}

iowatcher_draws_our_export()
{
	cd "$DIR/mixed"
	"$IOTRACE_READER" export own --format blktrace -o drawn
	iowatcher -t drawn -o drawn.svg
	assert_match 'Throughput' drawn.svg
	[ "$(grep -c '<rect' drawn.svg)" -gt 100 ] || fail "iowatcher drew no I/O"
}

naming_every_file_counts_each_event_once()
{
	cd "$DIR/mixed"
	report sda sdb
	mv "$TMP/stdout" by_prefix.json
	report sda.blktrace.* ./sdb.blktrace.* sda ../mixed/sdb
	cmp by_prefix.json "$TMP/stdout"
	holds ".trace.events == $(blkparse -q -f 'event\n' -i sda -i sdb | grep -c '^event')"
}

# Text has no wall clock, and only the names of files tell those of several devices.
nameless_tables()
{
	report "$@"
	jq 'del(.trace.wall_start_ns, .findings[].title, (.devices[] | .name, .load.beneath))' \
		"$TMP/stdout"
}

text_and_pipes_read_as_the_files_do()
{
	for capture in 'mixed sda -i sdb' 'split sda' 'stacked sdb -i dm-0'; do
		cd "$DIR/${capture%% *}"
		mkdir alone
		cp sd?.blktrace.* alone
		cp dm-0.blktrace.* alone 2>/dev/null || :
		nameless_tables alone >files.json
		# shellcheck disable=SC2086 # a list of words
		blkparse -i ${capture#* } | nameless_tables - | diff files.json -
		cat alone/* | nameless_tables - | diff files.json -
	done
}

a_missing_file_is_named()
{
	mkdir "$DIR/missing"
	cd "$DIR/missing"
	cp ../mixed/sda.blktrace.[02] .
	STATUS=3 report sda
	assert_match 'sda\.blktrace\.1 is missing' "$TMP/stderr"
	holds '.findings[0].id == "incomplete_trace" and .devices[0].merges.queued > 1000'
}

for kernel in $KERNELS; do
	DIR=$TMP/$kernel
	tap_test "$kernel: a guest captures the workloads" \
		in_guest "$kernel" btt_guest.sh "$DIR" --cpus 3
	for test in tables_equal_btts ties_fall_as_in_blkparse distributions_match_btts_lists \
		bytes_equal_fios_and_the_kernels \
		splits_count_as_their_pieces a_stacked_bio_counts_once imports_join_as_ours_do \
		btt_on_our_export_agrees our_export_reads_as_blktraces iowatcher_draws_our_export \
		naming_every_file_counts_each_event_once text_and_pipes_read_as_the_files_do \
		a_missing_file_is_named; do
		tap_test "$kernel: ${test//_/ }" $test
	done
done
tap_done
