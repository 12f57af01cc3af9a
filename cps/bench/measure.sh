#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a guest whose nanoseconds are instructions: print what each tracer adds to
# a call, with the modules in DIRECTORY. Fails if CPS is over its budget.
set -euo pipefail

readonly CPS=/sys/kernel/debug/cps FTRACE=/sys/kernel/tracing
readonly LOOPS=/sys/module/cps_bench/parameters
readonly CALLS=20000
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

	printf '%-16s' "$name"
	for shape; do
		added=$((($(cat "$LOOPS/${loop}_$shape") - plain[$shape] + 50) / 100))
		printf '%10d' $added
		[ -z "$budget" ] || [ $added -le "$budget" ] || status=1
	done
	if [ -n "$budget" ]; then
		printf '%10d' "$budget"
	fi
	echo
}

insmod "$1/cps-runtime/cps.ko" level=0
insmod "$1/cps_bench.ko"
for shape in leaf caller; do
	plain[$shape]=$(cat $LOOPS/plain_$shape)
done

echo "Instructions added to a call with two arguments, on Linux $(uname -r)"
printf '%-16s%10s%10s%10s\n' '' leaf 'tail call' budget
row "CPS level 0" traced 10 leaf caller
echo 3 >$CPS/level
row "CPS level 3" traced 400 leaf caller
# A record that is dropped costs less.
grep -qx "written $((2 * CALLS))" $CPS/stats || die "CPS did not record every call"

echo plain_leaf plain_caller >$FTRACE/set_ftrace_filter
echo function_graph >$FTRACE/current_tracer
row function_graph plain '' leaf caller
grep -q plain_caller $FTRACE/trace || die "function_graph recorded nothing"
echo nop >$FTRACE/current_tracer
row "one printk" printk '' leaf

[ $status -eq 0 ] || die "CPS is over its budget"
