#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run built tests for `make test`, which sets BUILD, READER, KERNELS and ARGS.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"

readonly BOOT_TIMEOUT=3000
readonly PROGRAMS=$ROOT/scripts/test/programs.sh
readonly LOGS=$BUILD/selftests/logs

# The sanitizers' own exit status is 1, which would pass for a clean error.
run_unit()
{
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	IOTRACE_READER=$BUILD/selftests/iotrace-reader CPS_TRACER=$BUILD/selftests/cps_tracer \
		"$PROGRAMS" unit "$@"
}

run_extra()
{
	IOTRACE_READER=$READER "$PROGRAMS" extra "$@"
}

# boot KERNEL LOG PROGRAM...
boot()
{
	local kernel=$1 log=$2
	shift 2

	"$ROOT/scripts/vm.sh" --kernel "$kernel" --cpus 4 --memory 2G --disk 1G --disk 1G \
		--timeout $BOOT_TIMEOUT --log "$log" --append "${APPEND:-}" \
		--visible "$BUILD" --visible "$(dirname "$READER")" -- \
		env IOTRACE_KERNEL="$kernel" IOTRACE_BUILD="$BUILD/$kernel" \
			IOTRACE_KO="$BUILD/$kernel/iotrace.ko" CPS_KO="$BUILD/$kernel/cps.ko" \
			IOTRACE_READER="$READER" ARGS="$ARGS" "$PROGRAMS" "$kernel" "$@"
}

# One boot runs them all, unless one brings the guest down: the rest get another.
run_on_kernel()
{
	local kernel=$1 boots=0 log begun
	shift

	while [ $# -gt 0 ]; do
		boots=$((boots + 1))
		log=$LOGS/$kernel-$boots
		boot "$kernel" "$log.dmesg" "$@" | tee "$log.tap" ||
			printf '\n@@ fail %s the guest failed: see %s\n' "$kernel" "$log.dmesg"
		begun=$(grep -ac '^@@ begin ' "$log.tap") || return 0
		shift "$begun"
	done
}

# A guest mostly keeps one core busy, so the kernels run side by side unless SERIAL is set.
# The output of each but the first waits its turn.
run_guest()
{
	local kernel names

	read -ra names <<<"$KERNELS"
	if [ -n "${SERIAL:-}" ]; then
		for kernel in "${names[@]}"; do
			run_on_kernel "$kernel" "$@"
		done
		return
	fi
	for kernel in "${names[@]:1}"; do
		run_on_kernel "$kernel" "$@" >"$LOGS/$kernel.out" &
	done
	run_on_kernel "${names[0]}" "$@"
	wait
	for kernel in "${names[@]:1}"; do
		cat "$LOGS/$kernel.out"
	done
}

run_all()
{
	while [ $# -ge 2 ]; do
		# shellcheck disable=SC2086 # a list of words
		"run_${1#--}" $2
		shift 2
	done
}

[ $# -ge 2 ] || usage "[--unit 'PROGRAMS'] [--guest 'PROGRAMS'] [--extra 'PROGRAMS']"
mkdir -p "$LOGS"

# mawk would hold lines back until it had a whole block of them.
awk=(awk)
[[ $(awk -W version 2>&1 </dev/null) != mawk* ]] || awk=(awk -W interactive)
run_all "$@" | "${awk[@]}" -f "$ROOT/scripts/test/tally.awk"
