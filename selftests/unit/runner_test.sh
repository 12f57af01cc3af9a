#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The test runner itself: no broken test program may be counted as a pass.
. selftests/tap.sh

# tallies SCRIPT STATUS CLOSING_LINE
tallies()
{
	echo "$1" >"$TMP/program.sh"
	ARGS='' scripts/test/programs.sh unit "$TMP/program.sh" >"$TMP/framed"
	assert_status "$2" awk -f scripts/test/tally.awk "$TMP/framed"
	assert_equal "$3" "$(tail -n 1 "$TMP/stdout")"
}

# tallies_framed LINES CLOSING_LINE
tallies_framed()
{
	assert_status 1 awk -f scripts/test/tally.awk <(printf '@@ begin 6.1 p\n1..1\nok 1\n%b' "$1")
	assert_equal "$2" "$(tail -n 1 "$TMP/stdout")"
}

# Each of the first two ends only once the other has begun.
runs_jobs_side_by_side()
{
	local name

	for name in a b; do
		echo "echo 1..2; echo ok 1; : >$TMP/began.$name
			until [ -e $TMP/began.a -a -e $TMP/began.b ]; do sleep 0.1; done
			echo ok 2" >"$TMP/$name.sh"
	done
	echo 'echo 1..1; echo not ok 1' >"$TMP/c.sh"
	BUILD=$TMP READER='' ARGS='' JOBS=2 PROGRAM_TIMEOUT=60 \
		assert_status 1 scripts/test/run.sh --machine "$(echo "$TMP"/[abc].sh)"
	assert_equal "4 passed, 1 failed" "$(tail -n 1 "$TMP/stdout")"
	assert_equal 3 "$(grep -c ' s of CPU: machine [abc].sh$' "$TMP/stdout")"
}

tap_test "passes and skips are counted" \
	tallies 'echo 1..2; echo ok 1; echo "ok 2 # SKIP"' 0 "1 passed, 0 failed, 1 skipped"
tap_test "a failure is counted once" \
	tallies 'echo 1..2; echo ok 1; echo not ok 2; exit 1' 1 "1 passed, 1 failed"
tap_test "stopping short of the plan fails" tallies 'echo 1..2; echo ok 1' 1 "1 passed, 1 failed"
tap_test "no plan fails" tallies 'echo ok 1' 1 "1 passed, 1 failed"
tap_test "an empty plan fails" tallies 'echo 1..0' 1 "0 passed, 1 failed"
tap_test "dying after the last test fails" \
	tallies 'echo 1..1; echo ok 1; kill -9 $$' 1 "1 passed, 1 failed"
tap_test "a failing command inside a shell test fails it" \
	tallies '. selftests/tap.sh; t() { false; true; }; tap_test t t; tap_done' \
	1 "0 passed, 1 failed"
tap_test "a kernel warning fails" \
	tallies_framed '@@ kernel [1.0] WARNING: x\n@@ end 0 1\n' "1 passed, 1 failed"
tap_test "output that is cut off fails" tallies_framed '' "1 passed, 1 failed"
tap_test "jobs run side by side, and each is counted and timed" runs_jobs_side_by_side
tap_done
