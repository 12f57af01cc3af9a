# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# How a row reports to table.awk.

# work TITLE UNIT [TARGET]: begin a group. Its first result is ours, which the
# others are compared with. TARGET is a ceiling: a number, or such as 0.6*blktrace.
work()
{
	printf 'work\t%s\t%s\t%s\n' "$1" "$2" "${3:-}"
	echo "  BENCH   $1" >&2
}

# result TOOL EXPRESSION [REMARK]
result()
{
	printf 'result\t%s\t%s\t%s\n' "$1" "$(calculate "$2")" "${3:-}"
}

calculate()
{
	awk "BEGIN { printf \"%.6f\", $1 }"
}

with_peers()
{
	[ "$PEERS" != no ]
}
