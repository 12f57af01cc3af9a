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

# row NAME LOOP BUDGET SHAPE...: the budget is for two arguments, except at level 0.
row()
{
	local name=$1 loop=$2 budget=$3 shape added
	shift 3

	printf '%-24s%8s' "$name" "$budget"
	for shape; do
		added=$((($(cat "$LOOPS/${loop}_$shape") - plain[$shape] + 50) / 100))
		printf '%16d' $added
		[ -z "$budget" ] || [[ $shape = wide && $name != *'level 0' ]] ||
			[ $added -le "$budget" ] || status=1
	done
	echo
}

written()
{
	awk '$1 == "written" { print $2 }' $CPS/stats
}

# cps_row NAME OPTIONS BUDGET RECORDS: a record that is dropped would cost less.
cps_row()
{
	local before

	before=$(written)
	echo "$2" >$CPS/options
	row "$1" traced "$3" leaf caller wide
	[ $(($(written) - before)) -eq "$4" ] || die "$1: CPS did not write $4 records"
}

insmod "$1/cps-runtime/cps.ko" level=0 buffer_kb=16384
insmod "$1/cps_bench.ko"
for shape in leaf caller wide; do
	plain[$shape]=$(cat $LOOPS/plain_$shape)
done

echo "Instructions added to a call, on Linux $(uname -r). Budgets are for two arguments."
printf '%32s%16s%16s%16s\n' budget '2, leaf' '2, tail call' '6, leaf'
cps_row "CPS level 0" '' 10 0
echo 3 >$CPS/level
cps_row "CPS level 3" '' 300 $((2 * CALLS))
cps_row "  returns" returns 340 $((2 * CALLS))
cps_row "  strings" strings '' $((2 * CALLS))
cps_row "  rejected by pid=" pid=1 60 0
cps_row "  rejected by comm=" comm=nobody 60 0
cps_row "  rejected by below=" below=nested 60 0
cps_row "  shorter than min_us=" min_us=1000000 '' 0

# The loops run inside one traced call, which takes up the depth.
echo Y >$LOOPS/nest
cps_row "  rejected by depth=" depth=1 60 6
echo N >$LOOPS/nest

echo plain_leaf plain_caller plain_wide >$FTRACE/set_ftrace_filter
echo function_graph >$FTRACE/current_tracer
row function_graph plain '' leaf caller wide
grep -q plain_wide $FTRACE/trace || die "function_graph recorded nothing"
echo nop >$FTRACE/current_tracer
row "one printk" printk '' leaf

[ $status -eq 0 ] || die "CPS is over its budget"
