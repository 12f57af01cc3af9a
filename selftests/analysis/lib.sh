# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that record in a guest and analyse on the host.
. selftests/tap.sh

# in_guest KERNEL SCRIPT DIR [VM OPTIONS]: the script, which is in this directory, gets the
# directory to fill, the module and the reader, and then any GUEST_ARGUMENTS.
in_guest()
{
	mkdir -p "$3"
	scripts/vm.sh --kernel "$1" "${@:4}" --timeout 900 --writable "$3" --visible "$BUILD" \
		--visible "$(dirname "$IOTRACE_READER")" -- \
		"$PWD/selftests/analysis/$2" "$3" "$BUILD/$1/iotrace.ko" "$IOTRACE_READER" \
		"${GUEST_ARGUMENTS[@]}"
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
