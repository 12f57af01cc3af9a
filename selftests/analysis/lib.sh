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

# browse ARGUMENTS...: leaves what page_probe.js saw in $TMP/stdout. EXPLORE may name a process.
browse()
{
	local page=$TMP/page.html

	assert_status 0 "$IOTRACE_READER" report "$@" --html "$page"
	{ echo '<script>'; cat selftests/analysis/report/page_probe.js; echo '</script>'; } >>"$page"
	assert_status 0 timeout 300 chromium --headless --no-sandbox --disable-gpu \
		--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
		--enable-logging=stderr --user-data-dir="$TMP/chromium" --window-size=1200,900 \
		--dump-dom "file://$page${EXPLORE:+#$EXPLORE}"
	assert_no_match 'CONSOLE.*(Uncaught|Refused|violates)' "$TMP/stderr"
	printf '%b' "$(sed -n 's|^<title>\(.*\)</title>.*|\1|p' "$TMP/stdout")" >"$TMP/seen"
	mv "$TMP/seen" "$TMP/stdout"
	holds '.injected == 0 and .scripts == 3 and .fetched == 0'
}
