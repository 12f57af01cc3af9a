# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# TAP for test scripts. Source it, then:
#
#	lists_the_file() { ls >"$TMP/out"; assert_match '^Makefile$' "$TMP/out"; }
#	tap_test "ls lists the file" lists_the_file
#	tap_done
#
# A test runs in a subshell under `set -e`, so any failing command fails it (but
# `! command` never does: use assert_status). Its output is shown only then.
# TMP is a directory that lasts as long as the script.

TMP=$(mktemp -d)
trap 'rm -rf "$TMP"' EXIT
tap_count=0
tap_failures=0

# tap_test NAME COMMAND...
tap_test()
{
	local name=$1 status
	shift

	[[ $- != *e* ]] || set +e
	(set -e; "$@") >"$TMP/.output" 2>&1
	status=$?
	tap_count=$((tap_count + 1))
	if [ $status -eq 0 ]; then
		echo "ok $tap_count $name"
	else
		awk '{ print "# " $0 }' "$TMP/.output"
		echo "not ok $tap_count $name"
		tap_failures=$((tap_failures + 1))
	fi
}

# tap_skip NAME REASON
tap_skip()
{
	tap_count=$((tap_count + 1))
	echo "ok $tap_count $1 # SKIP $2"
}

# The plan comes last, so a script that dies on the way has none and fails.
tap_done()
{
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

fail()
{
	echo "$*" >&2
	exit 1
}

# assert_equal EXPECTED ACTUAL
assert_equal()
{
	[ "$1" = "$2" ] || fail "expected '$1', got '$2'"
}

# assert_match REGEX FILE
assert_match()
{
	grep -aqE -- "$1" "$2" || fail "nothing matches '$1' in $2:"$'\n'"$(head -n 40 "$2")"
}

# assert_no_match REGEX FILE
assert_no_match()
{
	[ -r "$2" ] || fail "cannot read $2"
	! grep -aE -m 10 -- "$1" "$2" >&2 || fail "'$1' should not be in $2"
}

# assert_status STATUS COMMAND...: its output is left in $TMP/stdout and $TMP/stderr.
assert_status()
{
	local expected=$1 status=0
	shift

	"$@" >"$TMP/stdout" 2>"$TMP/stderr" || status=$?
	[ $status -eq "$expected" ] ||
		fail "'$*' exited with $status, not $expected:"$'\n'"$(tail -n 40 "$TMP/stderr")"
}
