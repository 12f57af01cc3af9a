#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The groupings, and the commands that show them, on stored recordings.
. selftests/tap.sh

TRACES=selftests/release/data/traces

# From the refusal, so that a new grouping is tested too.
groupings()
{
	"$IOTRACE_READER" report --by nothing 2>&1 | sed -n 's/.*choose //p' | tr -d ,
}

# top_and_report_agree TRACE KEY...
top_and_report_agree()
{
	local key columns=calls,.read_bytes,.write_bytes,.hit_percent,.call_ns,.requests

	for key in "${@:2}"; do
		"$IOTRACE_READER" report "$1" --by "$key" --json >"$TMP/$key.json"
		jq -r ".groups[] | [.$columns, .disk_read_bytes, .disk_write_bytes, .disk_ns, .name]"' |
			map(. // "-" | tostring | gsub(" "; "\\x20")) | join(" ")' "$TMP/$key.json" | sort >"$TMP/report"
		"$IOTRACE_READER" top "$1" --by "$key" --total | awk '
			NR == 2 { first = NF - 9 }
			NR > 2 && NF {
				sub(/^\[(unknown|.*inode:.*)\]$/, "-", $NF)
				for (i = first; i <= NF; i++) printf "%s%s", $i, i < NF ? " " : "\n"
			}' | sort >"$TMP/top"
		assert_match '[1-9]' "$TMP/top"
		diff "$TMP/report" "$TMP/top"
	done
}

every_grouping_agrees_and_adds_up()
{
	local key keys

	read -ra keys < <(groupings)
	[ "${#keys[@]}" -ge 9 ]
	top_and_report_agree "$TRACES/full" "${keys[@]}"
	for key in "${keys[@]}"; do
		jq -e '[(.groups | map(.read_bytes), map(.write_bytes), map(.fsyncs), map(.hit_pages),
			 map(.disk_read_bytes), map(.disk_write_bytes)) | add] ==
			[(.operations | .READ.bytes, .WRITE.bytes, .FSYNC.n), .cache.hit_pages,
			 (.overall.requests | .read.bytes, .write.bytes)]' "$TMP/$key.json"
	done
}

blktrace_data_agrees()
{
	"$IOTRACE_READER" report "$TRACES/blktrace/vda" --json |
		jq -r '.groups[] | "\(.pid) \(.disk_read_bytes) \(.disk_write_bytes)"' | sort >"$TMP/report"
	"$IOTRACE_READER" top "$TRACES/blktrace/vda" --total |
		awk 'NR > 2 && $8 + $9 { print $1, $8, $9 }' | sort | diff "$TMP/report" -
}

the_chosen_table_comes_first_and_once()
{
	assert_equal 'Directories Processes Files' "$("$IOTRACE_READER" report "$TRACES/full" \
		--by directory | sed -n 's/^== \(Directories\|Processes\|Files\)$/\1/p' | xargs)"
	assert_equal 'Files Processes' "$("$IOTRACE_READER" report "$TRACES/full" --by file |
		sed -n 's/^== \(Processes\|Files\)$/\1/p' | xargs)"
}

every_output_names_the_filters()
{
	local trace=("$TRACES/full" --comm dd --from 1ms --path '*')
	local said='when reading by comm dd, path \*, from 1ms\.'
	local listed='[["comm","dd"],["path","*"],["from","1ms"]]'
	local list='[.. | .filters?[]? | select(.stage == "reading") | [.kind, .value]]'
	local command

	"$IOTRACE_READER" report "${trace[@]}" --html "$TMP/page" | tr '\n' ' ' >"$TMP/text"
	assert_match "$said" "$TMP/text"
	assert_match "$said" "$TMP/page"
	for command in slow 'top --total' "logs -o $TMP/logs" "export -f blktrace -o $TMP/sda"; do
		# shellcheck disable=SC2086 # a command and its options
		"$IOTRACE_READER" $command "${trace[@]}" >"$TMP/text" 2>&1
		assert_match "$said" "$TMP/text"
	done
	for command in 'report --json' 'slow --json' 'top --json --total' 'export -f perfetto -o -'; do
		# shellcheck disable=SC2086
		assert_equal "$listed" "$("$IOTRACE_READER" $command "${trace[@]}" | jq -c "$list")"
	done
	"$IOTRACE_READER" export "${trace[@]}" -f csv -o "$TMP/csv"
	assert_match '^reading,comm,dd,' "$TMP/csv/filters.csv"
}

# A picture's letters are outlines, so look for the line that it gains.
a_plot_names_the_filters()
{
	"$IOTRACE_READER" plot "$TRACES/blktrace/vda" -o "$TMP/whole.svg"
	"$IOTRACE_READER" plot "$TRACES/blktrace/vda" -o "$TMP/part.svg" --from 0
	(($(grep -c '<use ' "$TMP/part.svg") - $(grep -c '<use ' "$TMP/whole.svg") >= 27))
}

a_filter_that_matches_nothing_warns()
{
	local filter

	for filter in --comm=nobody --pid=99999 --cgroup=/nowhere --path=absent --from=1d; do
		assert_status 0 "$IOTRACE_READER" top "$TRACES/full" "$filter"
		assert_match 'warning: nothing in the trace matches' "$TMP/stderr"
	done
	for filter in --comm=dd --cgroup=/ --path=mapped --from=1ms --device=vda; do
		assert_status 0 "$IOTRACE_READER" top "$TRACES/full" "$filter"
		assert_no_match warning "$TMP/stderr"
	done
}

devices()
{
	"$IOTRACE_READER" report --json "$@" |
		jq '.devices[] | select(.name == "vda") | del(.origins.selected_bytes, .origins.selected_ratio)'
}

no_filter_changes_the_facts_of_a_device()
{
	local filter

	devices "$TRACES/full" >"$TMP/whole"
	assert_match Q2C "$TMP/whole"
	for filter in --comm=dd --pid=238 --cgroup=/nowhere --path=mapped --device=vda1; do
		devices "$TRACES/full" "$filter" | diff "$TMP/whole" -
	done
	devices "$TRACES/blktrace/vda" >"$TMP/whole"
	devices "$TRACES/blktrace/vda" --comm dd | diff "$TMP/whole" -
}

top_prints_an_object_for_each_interval()
{
	"$IOTRACE_READER" top "$TRACES/full" --json --by file -i 500ms >"$TMP/lines"
	(($(wc -l <"$TMP/lines") > 3))
	assert_equal "$(wc -l <"$TMP/lines")" "$(jq -s length "$TMP/lines")"
	assert_equal "$("$IOTRACE_READER" report "$TRACES/full" --json |
		jq -c '.files | [map(.calls), map(.disk_write_bytes) | add]')" \
		"$(jq -sc 'map(.groups[]) | [map(.calls), map(.disk_write_bytes) | add]' "$TMP/lines")"
}

findings_can_fail_the_report()
{
	assert_status 0 "$IOTRACE_READER" report "$TRACES/full" --fail-on warning
	assert_status 4 "$IOTRACE_READER" report "$TRACES/full" --fail-on note --json
	jq -e '.findings != [] and all(.findings[]; .severity == "note")' "$TMP/stdout"
	assert_status 4 "$IOTRACE_READER" report "$TRACES/lossy" --fail-on warning
	assert_status 2 "$IOTRACE_READER" report "$TRACES/full" --fail-on error
}

diff_holds_the_reports_figures()
{
	local figures='{calls, read_bytes, wait_ns, disk_write_bytes}'

	assert_status 3 "$IOTRACE_READER" diff "$TRACES/lossy" "$TRACES/full" --by path --json
	assert_equal "$("$IOTRACE_READER" report "$TRACES/full" --by path --json |
		jq -c "[.groups[] | [.name, $figures]] | sort")" \
		"$(jq -c "[.groups[] | select(.after.calls + .after.requests > 0) |
			[.name, (.after | $figures)]] | sort" "$TMP/stdout")"
	assert_status 0 "$IOTRACE_READER" diff "$TRACES/full" "$TRACES/full"
	assert_match '^No change' "$TMP/stdout"
	assert_status 0 "$IOTRACE_READER" diff "$TRACES/blktrace/vda" "$TRACES/classic" --json
	jq -e '.totals.before | .calls == null and .disk_read_bytes > 0' "$TMP/stdout"
	assert_status 2 "$IOTRACE_READER" diff "$TRACES/full"
	assert_status 1 "$IOTRACE_READER" diff "$TRACES/full" "$TMP/absent"
}

for test in top_prints_an_object_for_each_interval findings_can_fail_the_report \
	diff_holds_the_reports_figures every_output_names_the_filters a_plot_names_the_filters \
	a_filter_that_matches_nothing_warns no_filter_changes_the_facts_of_a_device; do
	tap_test "${test//_/ }" $test
done
tap_test "top and report agree for every grouping, and each adds up" every_grouping_agrees_and_adds_up
tap_test "they agree on blktrace data" blktrace_data_agrees
tap_test "the chosen table comes first, and once" the_chosen_table_comes_first_and_once
tap_done
