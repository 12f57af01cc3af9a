#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Bad usage gets one line and status 2, before anything is asked of the kernel.
# shellcheck source=selftests/tap.sh
. selftests/tap.sh

# refuses REGEX ARGUMENT...
refuses()
{
	local message=$1
	shift

	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	assert_status 2 "$IOTRACE_READER" "$@"
	assert_match "$message" "$TMP/stderr"
	assert_equal 1 "$(wc -l <"$TMP/stderr")"
	assert_equal "" "$(cat "$TMP/stdout"; ls -A)"
}

refused()
{
	tap_test "refuses: ${*:2}" refuses "$@"
}

documents_every_option()
{
	local option

	assert_status 0 "$IOTRACE_READER" record --help
	assert_match '^ +-o, --output ' "$TMP/stdout"
	grep -oE '^ +(-\w, )?--[a-z-]+' "$TMP/stdout" | sed 's/.*--/--/' >"$TMP/options"
	while read -r option; do
		assert_match "${option}[^a-z-]" "$1"
	done <"$TMP/options"
}

refused 'unknown option --bogus' --bogus
refused 'unknown option -Z' -Z
refused 'unknown option --bogus.*logs --help' logs --bogus
refused "unknown subcommand 'frob'" frob
refused 'option -o needs a value' -o
refused "'lots' is not a buffer size" -b lots
refused "'2G' is not a buffer size" -b 2G
refused "'1K' is not a size" --max-size 1K
refused "'0' is not a time" -w 0
refused 'neither a time nor a size' --split often
refused "unknown layer 'net'" -l vfs,net
refused "unknown layer ''" -l vfs,
refused "unknown probes 'some'" --probes some
refused "unknown way to attach 'glue'" --attach glue
refused "'3' is not a join limit" --join-limit 3
refused 'needs --split' --keep 1G
refused 'add --anonymize' --key-file key
refused 'need a run directory' -o - --no-logs
refused 'put -- before' record ls
refused 'no trace was named' logs -o out
tap_test "the manual page has every option" documents_every_option docs/man/iotrace-reader.1.scd
tap_test "recording.md has every option" documents_every_option docs/recording.md
tap_done
