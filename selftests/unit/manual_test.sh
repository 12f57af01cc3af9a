#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The manual pages and the bash completion keep up with the programs' own help.
. selftests/tap.sh
. packaging/completion/iotrace-reader.bash

subcommands()
{
	"$IOTRACE_READER" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

all_help()
{
	local command

	"$IOTRACE_READER" --help
	for command in $(subcommands); do
		"$IOTRACE_READER" "$command" --help
	done
}

long_options()
{
	grep -oE -- '--[a-z][a-z-]*' | sort -u
}

# manual_matches PAGE HELP_COMMAND...
manual_matches()
{
	scdoc <"docs/man/$1.1.scd" >/dev/null
	"${@:2}" >"$TMP/help"
	assert_match '--version' "$TMP/help"
	diff -u --label "$1 --help" <(long_options <"$TMP/help") \
		--label "docs/man/$1.1.scd" <(long_options <"docs/man/$1.1.scd")
}

manual_has_subcommands()
{
	local command

	for command in $(subcommands); do
		assert_match "^## $command\b" docs/man/iotrace-reader.1.scd
	done
}

# completes EXPECTED WORD...
completes()
{
	COMP_WORDS=("$IOTRACE_READER" "${@:2}") COMP_CWORD=$(($# - 1)) COMPREPLY=()
	_iotrace_reader "$IOTRACE_READER" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	assert_equal "$1" "${COMPREPLY[*]}"
}

tap_test "iotrace-reader(1) has every option" manual_matches iotrace-reader all_help
tap_test "iotrace-reader(1) has every subcommand" manual_has_subcommands
tap_test "completion of a subcommand" completes "record report" re
tap_test "completion of a recording option" completes --probes --prob
tap_test "completion of a subcommand's option" completes --html report --ht
tap_test "completion of a value" completes classic --probes c
tap_test "no options are offered for the traced command" completes "" -- ls --prob
tap_done
