# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Rows that time analysis on the host, with inputs that the guests recorded.

readonly SCRATCH=$BENCH/scratch

# Sets seconds and kib from the fastest of three runs, in an empty directory.
time_command()
{
	local begin

	for _ in 1 2 3; do
		rm -rf "$SCRATCH"
		mkdir "$SCRATCH"
		begin=${EPOCHREALTIME/[.,]/}
		(cd "$SCRATCH" && exec time -f %M -o peak "$@" >stdout) || die "'$*' failed"
		echo "$((${EPOCHREALTIME/[.,]/} - begin)) $(cat "$SCRATCH/peak")"
	done | sort -n >"$BENCH/times"
	read -r seconds kib <"$BENCH/times"
	seconds="$seconds / 1e6"
	rm -r "$SCRATCH"
}

# measure LABEL COMMAND...: adds to what `publish` prints.
measure()
{
	time_command "${@:2}"
	labels+=("$1") times+=("$seconds") peaks+=("$kib / 1024")
}

# publish TITLE [TIME_TARGET MEMORY_TARGET]
publish()
{
	local i

	work "$1" seconds "${2:-}"
	for i in "${!labels[@]}"; do
		result "${labels[i]}" "${times[i]}"
	done
	work "$1" MiB "${3:-}"
	for i in "${!labels[@]}"; do
		result "${labels[i]}" "${peaks[i]}"
	done
	labels=() times=() peaks=()
}

row_report()
{
	local trace=$BENCH/blktrace/trace peer="blkparse -d, then btt"

	measure iotrace "$READER" report "$trace"
	# shellcheck disable=SC2016 # for the inner shell
	! with_peers ||
		measure "$peer" sh -c 'blkparse -D "$0" -i trace -O -d dump && btt -i dump' "${trace%/*}"
	publish "report on $(cat "$BENCH/blktrace/events") blktrace events" "0.1*$peer" "1*$peer"
}

# scale_command COMMAND [OPTIONS...]
scale_command()
{
	local processes

	for processes in 20 200; do
		measure "$processes processes" "$READER" "$1" "$BENCH/scale/$processes"/*.tar.gz "${@:2}"
	done
	publish "$1, at ten times the events, files and processes"
}

row_scale()
{
	scale_command logs -o out
	scale_command report
	scale_command export --format csv -o out
}

# record_stored CPUS DIRECTORY [OPTIONS...]: two million requests. Prints the seconds that they took.
record_stored()
{
	rm -rf "$2"
	BENCH_ARCHIVE=$BENCH/pipeline.tar.gz BENCH_REPEATS=40 taskset -c "$1" \
		"$BENCH/recorder" -o "$2" --no-logs "${@:3}" 2>"$BENCH/stderr" ||
		die "the recorder failed: $(cat "$BENCH/stderr")"
}

# pipeline_rate CPUS: of the fastest of three runs.
pipeline_rate()
{
	local requests

	for _ in 1 2 3; do
		record_stored "$1" "$SCRATCH"
	done | sort -n >"$BENCH/times"
	requests=$(jq '[.audit.devices[].traced.requests] | add' "$SCRATCH"/IO_*/manifest.json)
	rm -r "$SCRATCH"
	echo "$requests / $(head -n 1 "$BENCH/times")"
}

# The hundredth in the middle of a recording that is split into about a hundred runs.
time_window()
{
	local runs=$BENCH/split from to count

	record_stored 0,1 "$runs" >/dev/null
	# Each run also has two manifests.
	record_stored 0,1 "$runs" --split $(($(cat "$runs"/IO_*/*.tar.gz | wc -c) / 102400 + 11))K >/dev/null
	read -r from to count < <(jq -rs '((map(.clocks.end_ns) | max) - (map(.clocks.start_ns) | min)) as $ns |
		[$ns * 0.495e-9, $ns * 0.505e-9, length] | @tsv' "$runs"/IO_*/manifest.json)
	measure "a 1% window" "$READER" report "$runs" --from "$(calculate "$from")" --to "$(calculate "$to")"
	measure whole "$READER" report "$runs"
	publish "report on a recording in $count runs" "0.05*whole"
	rm -r "$runs"
}

row_pipeline()
{
	local one two

	one=$(pipeline_rate 0) two=$(pipeline_rate 0,1)
	work "The recorder on this host, from stored channels, --no-logs" "requests a second"
	result "one core" "$one"
	result "two cores" "$two"
	time_window
}
