#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Run built tests for `make test`, which sets BUILD, READER, KERNELS, GUEST_KERNELS,
# JOBS and ARGS. A job is one program on the host, or one guest with its share of programs.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"

readonly BOOT_TIMEOUT=3000
readonly PROGRAMS=$ROOT/scripts/test/programs.sh
readonly LOGS=$BUILD/selftests/logs
readonly JOBS=${JOBS:-1}

# The sanitizers' own exit status is 1, which would pass for a clean error.
run_unit()
{
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
	LSAN_OPTIONS=suppressions=$ROOT/selftests/library-leaks.txt:print_suppressions=0 \
	IOTRACE_READER=$BUILD/selftests/iotrace-reader CPS_TRACER=$BUILD/selftests/cps_tracer \
		"$PROGRAMS" unit "$@"
}

# run_on_host KIND PROGRAM
run_on_host()
{
	IOTRACE_READER=$READER "$PROGRAMS" "$@"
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

# run_in_guest KERNEL SHARE PROGRAM...: one boot runs them all, unless one brings the guest down.
# The rest then get another.
run_in_guest()
{
	local kernel=$1 share=$2 boots=0 log begun
	shift 2

	while [ $# -gt 0 ]; do
		boots=$((boots + 1))
		log=$LOGS/$kernel-$share-$boots
		boot "$kernel" "$log.dmesg" "$@" | tee "$log.tap" ||
			printf '\n@@ fail %s the guest failed: see %s\n' "$kernel" "$log.dmesg"
		begun=$(grep -ac '^@@ begin ' "$log.tap") || return 0
		shift "$begun"
	done
}

# Output comes as it is made if jobs run one at a time, and otherwise whole as each job ends.
start_job()
{
	local output=$LOGS/job-$((++started)).tap

	if [ "$JOBS" -eq 1 ]; then
		"$@" || printf '\n@@ fail runner could not run: %s\n' "$*"
		return
	fi
	while [ "$(jobs -pr | wc -l)" -ge "$JOBS" ]; do
		wait -n || :
	done
	{
		"$@" >"$output" || printf '\n@@ fail runner could not run: %s\n' "$*" >>"$output"
		flock "$LOGS" cat "$output"
	} &
}

# The programs are dealt out to two guests for each kernel, if two can run at once.
start_guests()
{
	local shares=$((JOBS > 1 ? 2 : 1)) kernel share i programs

	for kernel in $GUEST_KERNELS; do
		for ((share = 1; share <= shares; share++)); do
			programs=()
			for ((i = share; i <= $#; i += shares)); do
				programs+=("${!i}")
			done
			start_job run_in_guest "$kernel" $share "${programs[@]}"
		done
	done
}

# start_kind KIND PROGRAM...
start_kind()
{
	local kind=$1 program
	shift

	if [ "$kind" = guest ]; then
		start_guests "$@"
		return
	fi
	for program; do
		if [ "$kind" = unit ]; then
			start_job run_unit "$program"
		else
			start_job run_on_host "$kind" "$program"
		fi
	done
}

run_all()
{
	local started=0

	while [ $# -ge 2 ]; do
		# shellcheck disable=SC2086 # a list of words
		start_kind "${1#--}" $2
		shift 2
	done
	wait
}

[ $# -ge 2 ] || usage "--unit|--release|--guest|--analysis|--machine 'PROGRAMS'..."
mkdir -p "$LOGS"

# mawk would hold lines back until it had a whole block of them.
awk=(awk)
[[ $(awk -W version 2>&1 </dev/null) != mawk* ]] || awk=(awk -W interactive)
run_all "$@" | "${awk[@]}" -f "$ROOT/scripts/test/tally.awk"
