#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# slow, export, plot, top and anonymize, on traces that one guest records. They
# need no kernel themselves, so they run here, under the sanitizers.
set -o pipefail
. selftests/tap.sh
. selftests/terminal.sh

RUNS=$TMP/runs
NEWEST=${KERNELS##* }
RECORDER=$IOTRACE_READER
IOTRACE_READER=$BUILD/selftests/iotrace-reader
export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export LSAN_OPTIONS=suppressions=$PWD/selftests/library-leaks.txt:print_suppressions=0

reader()
{
	"$IOTRACE_READER" "$@"
}

# load RUN: its tables, into a database for sql().
load()
{
	local table

	[ ! -e "$TMP/$1.db" ] || return 0
	reader export "$RUNS/$1" --format csv -o "$TMP/csv/$1"
	for table in vfs cache block waits; do
		# sqlite3 only warns of a row with too many cells or too few.
		assert_equal '' "$(sql "$1" ".import --csv $TMP/csv/$1/$table.csv $table" 2>&1)"
	done
}

# sql RUN STATEMENT...
sql()
{
	sqlite3 -batch -init /dev/null "$TMP/$1.db" "${@:2}"
}

# fio_said JOB FILTER
fio_said()
{
	jq -er ".jobs[] | select(.jobname == \"$1\") | $2" "$RUNS/fio.json"
}

record_in_guest()
{
	mkdir "$RUNS"
	scripts/vm.sh --kernel "$NEWEST" --disk 1G --disk 1G --writable "$RUNS" --timeout 900 \
		--visible "$BUILD" --visible "$(dirname "$RECORDER")" -- \
		env IOTRACE_READER="$RECORDER" IOTRACE_KO="$BUILD/$NEWEST/iotrace.ko" \
		bash selftests/analysis/views_guest.sh "$RUNS"
}

tap_test "a guest records the traces" record_in_guest
[ $tap_failures -eq 0 ] || tap_done
. selftests/analysis/views/export.sh
. selftests/analysis/views/views.sh
. selftests/analysis/views/anonymize.sh
tap_done
