#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# An archive of each format version must open, whole, for ever. Beside each are the checksums of the
# logs that its recording wrote.
. selftests/tap.sh

opens_whole()
{
	local archive=$1 recorded

	assert_status 0 "$IOTRACE_READER" logs "$archive" -o "$TMP/logs"
	(cd "$TMP/logs" && sha256sum --quiet -c) <"${archive%.tar.gz}.sha256"

	assert_status 0 "$IOTRACE_READER" export "$archive" --format csv -o "$TMP/csv"
	recorded=$(tar -xzOf "$archive" manifest.json | jq '.audit.devices[0].kernel.sectors * 512')
	assert_equal "$recorded" \
		"$(sqlite3 :memory: ".import --csv $TMP/csv/block.csv block" 'SELECT sum(bytes) FROM block')"
	rm -r "$TMP/logs" "$TMP/csv"
}

has_the_current_version()
{
	local version

	version=$(awk '$2 == "TRACE_FORMAT_VERSION" { print $3 }' reader/trace/info.h)
	[ -f "selftests/release/stored/format-$version.tar.gz" ] ||
		fail "record a small archive of format $version, and store it"
}

for archive in selftests/release/stored/format-*.tar.gz; do
	tap_test "$(basename "$archive") opens whole" opens_whole "$archive"
done
tap_test "the current format has an archive" has_the_current_version
tap_done
