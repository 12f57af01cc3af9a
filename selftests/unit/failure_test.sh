#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A command that fails leaves its earlier output as it was, and adds no file.
. selftests/tap.sh

TRACE=$PWD/selftests/release/stored/format-1.tar.gz

files()
{
	find . -type f -exec sha256sum {} + | sort
}

# The device is known to be missing only once the whole trace has been read.
with_a_mistyped_device()
{
	assert_status 1 "$@" -d typo
	assert_match "no device 'typo'" "$TMP/stderr"
}

# No file may pass 1 KiB.
with_no_room()
{
	assert_status 1 bash -c 'trap "" XFSZ; ulimit -f 1; exec "$@"' - "$@"
	assert_match 'File too large' "$TMP/stderr"
}

# loses_nothing FAILURE SUBCOMMAND OPTIONS...
loses_nothing()
{
	local command=("$IOTRACE_READER" "$2" "$TRACE" "${@:3}")

	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	"$1" "${command[@]}"
	assert_equal '' "$(find . -type f)"
	assert_status 0 "${command[@]}"
	files >"$TMP/before"
	assert_match . "$TMP/before"
	assert_no_match '\.part' "$TMP/before"
	"$1" "${command[@]}"
	files | diff "$TMP/before" -
}

# refuses_its_input TRACE SUBCOMMAND OPTIONS...: among copies of a trace, and links to them.
refuses_its_input()
{
	local run=runs/IO_trace_analysis_20250101_000000

	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	mkdir -p "$run" tables logs/block/log scratch
	cp "$TRACE" trace
	"$IOTRACE_READER" export trace -f blktrace -o sda
	cp trace "$run"/raw_trace_20250101_000000.tar.gz
	ln -s trace symlink
	for link in hard.png tables/waits.csv iolog.fill other.blktrace.9 scratch/replay-1-vda \
		"logs/block/log/block_trace_$(tar -xOf trace trace.info | sed -n 's/^stamp=//p').log"; do
		ln trace "$link"
	done
	files >"$TMP/before"
	assert_status 2 "$IOTRACE_READER" "$2" "$1" "${@:3}"
	assert_match 'is the trace itself' "$TMP/stderr"
	files | diff "$TMP/before" -
}

refuses_to_print_into_its_input()
{
	cp "$TRACE" "$TMP/trace"
	# shellcheck disable=SC2016 # for the inner shell
	assert_status 2 bash -c '"$0" report "$1" >>"$1"' "$IOTRACE_READER" "$TMP/trace"
	cmp "$TRACE" "$TMP/trace"
}

while read -ra words; do
	tap_test "refuses to overwrite ${words[0]}: ${words[*]:1}" refuses_its_input "${words[@]}"
done <<-EOF
	trace report --html trace
	trace report --html symlink
	symlink plot -o hard.png
	trace logs -o logs
	runs export -f perfetto -o runs/IO_trace_analysis_20250101_000000/raw_trace_20250101_000000.tar.gz
	trace export -f libcachesim -o ./symlink
	trace export -f csv -o tables
	trace export -f fio -o iolog
	trace export -f fio --layer block -o new --scratch scratch
	trace export -f blktrace -o other
	sda export -f blktrace -o sda
	sda report --html sda.blktrace.0
EOF
tap_test "refuses to print into its input" refuses_to_print_into_its_input

for failure in with_a_mistyped_device with_no_room; do
	while read -ra words; do
		tap_test "${words[*]}, ${failure//_/ }" loses_nothing $failure "${words[@]}"
	done <<-EOF
		logs -o out
		anonymize -o out
		report --html out.html
		plot -o out.png
		plot -o out.svg
		export --format csv -o out
		export --format blktrace -o out
		export --format fio -o out
		export --format perfetto -o out
		export --format libcachesim -o out
	EOF
done
tap_done
