# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What btt_test.sh and findings_test.sh share.
. selftests/tap.sh

HERE=$PWD/selftests/analysis/report

# in_guest KERNEL SCRIPT DIR [VM OPTIONS]: the script gets the directory to fill, the module and
# the reader.
in_guest()
{
	local options=("${@:4}")

	[ $# -gt 3 ] || options=(--cpus 3)
	mkdir "$3"
	scripts/vm.sh --kernel "$1" "${options[@]}" --timeout 900 --writable "$3" --visible "$BUILD" \
		--visible "$(dirname "$IOTRACE_READER")" -- \
		"selftests/analysis/$2" "$3" "$BUILD/$1/iotrace.ko" "$IOTRACE_READER"
}

# report ARGUMENTS...: leaves the JSON in $TMP/stdout.
report()
{
	assert_status "${STATUS:-0}" "$IOTRACE_READER" report --json "$@"
}

# holds [JQ OPTIONS] CONDITION: of the last report.
holds()
{
	jq -e "$@" "$TMP/stdout" >/dev/null ||
		fail "not true: $*"$'\n'"$(jq -c 'if .trace then .findings[], .processes[:4][],
			.devices[] else . end' "$TMP/stdout")"
}
