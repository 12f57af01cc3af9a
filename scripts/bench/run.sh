#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make bench`, which sets BUILD, READER, KERNEL and PEERS: run the named rows,
# and print one table.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
readonly BENCH=$BUILD/bench
. "$ROOT/scripts/bench/result.sh"
. "$ROOT/scripts/bench/host.sh"

readonly COUNTED_ROWS="classic full stacks block filtered stat syscall switch sleep idle reader whole quiet path bio split real report"
readonly TIMED_ROWS="archive latency cpus rate fio scale pipeline"
readonly HOST_ROWS="report scale pipeline"
readonly DEFAULT_ROWS="classic full stacks block filtered stat syscall switch sleep idle reader whole quiet archive report latency"

choose_rows()
{
	local row

	for row; do
		case $row in
		default)	rows+=" $DEFAULT_ROWS " ;;
		all)		rows+=" $COUNTED_ROWS $TIMED_ROWS " ;;
		*)		[[ " $COUNTED_ROWS $TIMED_ROWS " == *" $row "* ]] ||
					die "no row '$row': choose among default all" \
						"$COUNTED_ROWS $TIMED_ROWS"
				rows+=" $row " ;;
		esac
	done
}

# Those of the listed rows that were asked for.
chosen()
{
	local row

	for row in $1; do
		[[ $rows != *" $row "* ]] || echo "$row"
	done
}

# in_guest FILE ROWS VM_OPTIONS...
in_guest()
{
	[ -n "$2" ] || return 0
	# shellcheck disable=SC2086 # a list of words
	ACCEL=${ACCEL:-mttcg} \
	"$ROOT/scripts/vm.sh" --kernel "$KERNEL" --memory 3G --disk 2G --disk 40G --timeout 5400 \
		--visible "$BUILD" --visible "${READER%/*}" --writable "$BENCH" "${@:3}" -- \
		env BENCH="$BENCH" READER="$READER" MODULE="$BUILD/$KERNEL/iotrace.ko" PEERS="$PEERS" \
		"$ROOT/scripts/bench/guest.sh" "$1" $2
}

run_rows()
{
	local counted row

	counted=$(chosen "$COUNTED_ROWS")
	# blktrace's data does not depend on our code, so it is recorded once.
	[ ! -s "$BENCH/blktrace/events" ] || counted=${counted/report/}

	in_guest counted "$(xargs <<<"$counted")" --icount
	in_guest timed "$(chosen "$TIMED_ROWS")" --cpus 4
	for row in $(chosen "$HOST_ROWS"); do
		"row_$row"
	done
}

# The rows that were finished are worth seeing even if a later one fails.
print_table()
{
	awk -f "$ROOT/scripts/bench/table.awk" "$BENCH/results.tsv" | tee "$BENCH/table.txt"
}

rows=
choose_rows "${@:-default}"
trap print_table EXIT
(run_rows) >"$BENCH/results.tsv"
