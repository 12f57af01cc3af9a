#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run TAP programs one after another, on the host or in a guest, and frame each
# one's output for tally.awk.
set -uo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
. "$ROOT/scripts/lib/kernel-log.sh"

readonly PROGRAM_TIMEOUT=${PROGRAM_TIMEOUT:-1500}

# run_program PROGRAM [WRAPPER...]
run_program()
{
	local command=("$1")

	[[ $1 != *.sh ]] || [ -x "$1" ] || command=(bash "$1")
	shift
	# shellcheck disable=SC2086 # a list of words
	timeout --foreground -k 10 $PROGRAM_TIMEOUT "$@" "${command[@]}" ${ARGS:-} </dev/null 2>&1
}

# Whatever a failed program leaves mounted or loaded must not fail the next.
run_in_guest()
{
	local marker="selftests: $1" module

	echo "<4>$marker" >/dev/kmsg
	run_program "$1" unshare --mount
	status=$?
	for module in iotrace cps; do
		[ ! -d /sys/module/$module ] || rmmod $module
	done
	dmesg | awk -v marker="$marker" 'seen; index($0, marker) { seen = 1 }' |
		kernel_complaints | sed 's/^/@@ kernel /'
}

# Sets `ticks`, the hundredths of a second of CPU time that this shell's children have had.
read_ticks()
{
	local fields

	read -ra fields </proc/$$/stat
	ticks=$((fields[15] + fields[16]))
}

[ $# -ge 1 ] || usage "LABEL PROGRAM..."
label=$1
shift

for program; do
	echo "@@ begin $label ${program##*/}"
	SECONDS=0
	read_ticks
	before=$ticks
	if [ -n "${IOTRACE_KERNEL:-}" ]; then
		run_in_guest "$program"
	else
		run_program "$program"
		status=$?
	fi
	read_ticks
	printf '\n@@ end %d %d %d\n' "$status" $SECONDS $(((ticks - before) / 100))
done
