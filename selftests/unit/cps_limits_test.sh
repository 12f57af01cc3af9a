#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Input past the limits of docs/cps.md, with 256 MiB of memory, a stack of 1 MiB and 5 s of CPU.
. selftests/tap.sh

tracer=(prlimit --as=$((256 << 20)) --stack=$((1 << 20)) --cpu=5 "$PWD/cps/cps_tracer")

# refused MESSAGE PERL [OPTION]: the file is what PERL prints.
refused()
{
	perl -e "$2" >"$TMP/input.c"
	assert_status 1 "${tracer[@]}" "${3:---dry-run}" "$TMP/input.c"
	assert_match "$1" "$TMP/stderr"
}

endless_file()
{
	truncate -s 100G "$TMP/endless.c"
	assert_status 1 "${tracer[@]}" "$@" "$TMP/endless.c"
	assert_match "larger than 32 MiB" "$TMP/stderr"
}

# Brackets have no limit of their own.
deep_brackets()
{
	perl -e 'print "int f(int ", "(" x 400000, "a", ")" x 400000, ")", "{" x 400000, "}" x 400000' \
		>"$TMP/deep.c"
	assert_status 0 "${tracer[@]}" --dry-run "$TMP/deep.c"
}

tap_test "a source of 100 GiB" endless_file
tap_test "30 million tokens" refused "more than 2 million tokens" 'print ";" x 30e6'
tap_test "#if a million deep" refused ":257.*more than 256 deep" 'print "#if 1\n" x 1e6'
tap_test "a million open brackets" refused "never closed" 'print "int f", "(" x 1e6'
tap_test "brackets 400,000 deep" deep_brackets
tap_test "a target file of 100 GiB" endless_file --check
tap_test "a target file of 5 MiB" refused "larger than 4 MiB" 'print "#\n" x 2.7e6' --check
tap_test "a million rules" \
	refused "more than 16384 rules" 'print "LEVEL 1\na.c", " f" x 1e6, "\n"' --check
tap_test "a name of a million bytes" \
	refused "longer than 255 bytes" 'print "LEVEL 1\na.c ", "f" x 1e6, "\n"' --check
tap_done
