#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The report command on tiny and bad input. The fuzzer's seeds are excerpts of real captures.
. selftests/tap.sh

SEEDS=selftests/fuzz/seeds/blktrace

# every_form STATUS TRACE...: leaves the text in $TMP/stdout, and the JSON in $TMP/json.
every_form()
{
	assert_status "$1" "$IOTRACE_READER" report --json "${@:2}"
	jq -e 'has("devices", "processes", "files", "cache", "findings")' "$TMP/stdout" >"$TMP/keys"
	assert_no_match false "$TMP/keys"
	mv "$TMP/stdout" "$TMP/json"
	assert_status "$1" "$IOTRACE_READER" report --html "$TMP/page.html" "${@:2}"
	assert_match '</html>' "$TMP/page.html"
	assert_no_match '\b(nan|inf)\b' "$TMP/stdout"
}

no_events()
{
	: >"$TMP/empty.blktrace.0"
	every_form 0 "$TMP/empty"
	assert_match 'holds no events' "$TMP/stdout"
}

one_event()
{
	every_form 0 "$SEEDS/one-event"
	assert_match ': 1 event ' "$TMP/stdout"
	assert_equal '["8:0",["Q2Q","Q2G","G2I","Q2M","I2D","M2D","D2C","Q2C"],0,null]' \
		"$(jq -c '.devices[] | [.dev, (.phases | keys_unsorted, .Q2C.n, .Q2C.p999_ns)]' "$TMP/json")"
}

filters_that_keep_nothing()
{
	every_form 0 "$SEEDS/merges" --comm nobody
	assert_match 'No events pass the filters' "$TMP/stdout"
}

either_byte_order()
{
	every_form 0 "$SEEDS/merges"
	assert_match '^8:0 +Q2C' "$TMP/stdout"
	mv "$TMP/json" "$TMP/little"
	every_form 0 "$SEEDS/big-endian"
	cmp "$TMP/little" "$TMP/json"
}

a_cut_file()
{
	head -c 3001 "$SEEDS/stacked" >"$TMP/cut"
	every_form 3 "$TMP/cut"
	assert_match 'cut, byte [0-9]+: the file is cut' "$TMP/stderr"
	assert_match '^1\. Warning: The trace is not whole' "$TMP/stdout"
}

# refuses STATUS MESSAGE ARGUMENTS...
refuses()
{
	assert_status "$1" "$IOTRACE_READER" "${@:3}"
	assert_match "$2" "$TMP/stderr"
	assert_no_match . "$TMP/stdout"
}

an_export_reads_back_the_same()
{
	for seed in merges splits stacked; do
		"$IOTRACE_READER" export "$SEEDS/$seed" --format blktrace -o "$TMP/copy"
		"$IOTRACE_READER" report --json "$SEEDS/$seed" >"$TMP/original"
		"$IOTRACE_READER" report --json "$TMP/copy" | diff "$TMP/original" -
	done
}

figures()
{
	"$IOTRACE_READER" report --json "$@" | jq '(.devices[] | .dev, .phases, .requests), [.processes[].pid]'
}

an_anonymized_part_reads_as_that_part()
{
	local filter

	figures "$SEEDS/stacked" >"$TMP/whole"
	for filter in --device=8:16 --to=5ms --from=5ms --pid=316; do
		"$IOTRACE_READER" anonymize "$SEEDS/stacked" "$filter" -o "$TMP/part$filter"
		figures "$SEEDS/stacked" "$filter" >"$TMP/wanted"
		assert_match Q2C "$TMP/wanted"
		assert_status 1 cmp "$TMP/whole" "$TMP/wanted"
		figures "$TMP/part$filter" | diff "$TMP/wanted" -
	done
}

for test in no_events one_event filters_that_keep_nothing either_byte_order a_cut_file \
	an_export_reads_back_the_same an_anonymized_part_reads_as_that_part; do
	tap_test "${test//_/ }" $test
done
tap_test "no trace" refuses 2 'needs a trace' report
tap_test "an unknown order" refuses 2 'choose wait' report "$SEEDS/merges" --sort size
tap_test "no rows" refuses 2 'above 0' report "$SEEDS/merges" -n 0
tap_test "an unknown format" refuses 1 'COPYING' report COPYING
tap_test "one among blktrace files" refuses 1 'COPYING' report "$SEEDS/merges" COPYING
tap_test "a page that cannot be written" refuses 1 nowhere report "$SEEDS/merges" --html "$TMP/nowhere/x"
tap_test "an export that cannot be written" \
	refuses 1 nowhere export "$SEEDS/merges" --format blktrace -o "$TMP/nowhere/x"
tap_done
