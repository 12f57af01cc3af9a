#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A copy that begins at any time must give the lines that the whole trace gives from that time.
. selftests/tap.sh

readonly TRACES=selftests/release/data/traces

# lines TRACE [FILTERS]: the three logs, less the names.
lines()
{
	"$IOTRACE_READER" logs "$@" -o - 2>/dev/null |
		awk '$1 == "vfs" { print $2, $3, $4, $7, $8, $9 }
		     $1 == "block" { print $2, $3, $4, $6, $7, $8, $9, $11 }
		     $1 == "cache" { print $2, $3, $5 }'
}

# same_lines TRACE FILTERS...
same_lines()
{
	rm -rf "$TMP/copy"
	assert_status 0 "$IOTRACE_READER" anonymize "$@" -o "$TMP/copy"
	lines "$@" >"$TMP/wanted"
	lines "$TMP/copy" | diff "$TMP/wanted" - || fail "with $*"
}

# Just before an issue, its bios are queued and its call is under way.
from_before_each_request()
{
	local trace=$TRACES/full start time count=0

	start=$(tar -xzOf "$trace"/*/raw_trace_*.tar.gz trace.info | sed -n 's/^start_ns=//p')
	for time in $(lines "$trace" | awk '/ REQ_OP_/ { print $1 }'); do
		time=$((time - start - 1))
		same_lines "$trace" "$@" --from "$((time / 1000000000)).$(printf %09d $((time % 1000000000)))"
		count=$((count + 1))
	done
	[ "$count" -ge 30 ] || fail "the trace has only $count requests"
}

a_path_filter_keeps_only_its_requests()
{
	same_lines "$TRACES/full" --path wal.log
	assert_match ' REQ_OP_WRITE ' "$TMP/wanted"
	assert_no_match ' REQ_OP_READ ' "$TMP/wanted"
}

tap_test "a copy may begin just before any request" from_before_each_request
tap_test "so may a copy of one program's I/O" from_before_each_request --comm fio
tap_test "a copy with --path keeps only those files' requests" a_path_filter_keeps_only_its_requests
tap_done
