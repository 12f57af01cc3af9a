#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a guest whose nanoseconds are instructions: print what each tracer adds to
# a call, with the modules in DIRECTORY. Fails if CPS is over its budget.
set -euo pipefail

readonly CPS=/sys/kernel/debug/cps FTRACE=/sys/kernel/tracing
readonly LOOPS=/sys/module/cps_bench/parameters
readonly CALLS=30000
declare -A plain
status=0

die()
{
	echo "${0##*/}: $*" >&2
	exit 1
}

# row NAME LOOP BUDGET SHAPE...
row()
{
	local name=$1 loop=$2 budget=$3 shape added
	shift 3

	printf '%-16s%10s' "$name" "$budget"
	for shape; do
		added=$((($(cat "$LOOPS/${loop}_$shape") - plain[$shape] + 50) / 100))
		printf '%16d' $added
		# Recording six arguments has no budget.
		[ -z "$budget" ] || [ "$shape$budget" = wide400 ] || [ $added -le "$budget" ] || status=1
	done
	echo
}

insmod "$1/cps-runtime/cps.ko" level=0 buffer_kb=8192
insmod "$1/cps_bench.ko"
for shape in leaf caller wide; do
	plain[$shape]=$(cat $LOOPS/plain_$shape)
done

echo "Instructions added to a call, on Linux $(uname -r). Level 3's budget is for two arguments."
printf '%26s%16s%16s%16s\n' budget '2, leaf' '2, tail call' '6, leaf'
row "CPS level 0" traced 10 leaf caller wide
echo 3 >$CPS/level
row "CPS level 3" traced 400 leaf caller wide
# A record that is dropped costs less.
grep -qx "written $((2 * CALLS))" $CPS/stats || die "CPS did not record every call"

echo plain_leaf plain_caller plain_wide >$FTRACE/set_ftrace_filter
echo function_graph >$FTRACE/current_tracer
row function_graph plain '' leaf caller wide
grep -q plain_wide $FTRACE/trace || die "function_graph recorded nothing"
echo nop >$FTRACE/current_tracer
row "one printk" printk '' leaf

[ $status -eq 0 ] || die "CPS is over its budget"
