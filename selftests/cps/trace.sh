# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests of the runtime, in a guest, after tap.sh.

# Under emulation, loading a locale is most of what starting a program costs.
export LC_ALL=C
CPS=/sys/kernel/debug/cps

# counter NAME
counter()
{
	[[ $'\n'$(<$CPS/stats) =~ $'\n'$1\ ([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# The shape of a trace on standard input: the call tree, without times or ids.
shape()
{
	sed -E 's/^[^|]*\| //; s/ [0-9.]+ us( |$)/\1/; s/#[0-9a-f]{12}/#ID/g'
}

# check_nesting FILE: each task and context nests properly, and time never goes
# back. Prints the number of calls, and of those still open.
check_nesting()
{
	awk -f selftests/cps/nesting.awk "$1"
}

assert_no_address()
{
	assert_no_match 'ffff[0-9a-f]{12}|=1844[0-9]{16}|=-[0-9]{10}[0-9]*' "$1"
}

assert_all_counted()
{
	assert_equal $(($(counter entries) + $(counter exits) + $(counter messages))) \
		$(($(counter written) + $(counter lost)))
}

# load_as_printed REPORT [PARAMETERS OF cps.ko]: runs the loading commands that cps_tracer printed.
load_as_printed()
{
	sh -ec "$(sed -n "s/^    insmod .*/& ${2:-}/p; /^    sh /p" "$1")"
}
