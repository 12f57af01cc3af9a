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

tap_test "top and report agree for every grouping, and each adds up" every_grouping_agrees_and_adds_up
tap_test "they agree on blktrace data" blktrace_data_agrees
tap_test "the chosen table comes first, and once" the_chosen_table_comes_first_and_once
tap_done
