#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A command that fails leaves its earlier output as it was, and adds no file.
. selftests/tap.sh

TRACE=$PWD/selftests/release/stored/format-1.tar.gz
export LSAN_OPTIONS=suppressions=$PWD/selftests/library-leaks.txt:print_suppressions=0

files()
{
	find . -type f -exec sha256sum {} + | sort
}

# The device is known to be missing only once the whole trace has been read.
with_a_mistyped_device()
{
	assert_status 1 "$@" -d typo
	assert_match "no device 'typo'" "$TMP/stderr"
}

# No file may pass 1 KiB.
with_no_room()
{
	assert_status 1 bash -c 'trap "" XFSZ; ulimit -f 1; exec "$@"' - "$@"
	assert_match 'File too large' "$TMP/stderr"
}

# loses_nothing FAILURE SUBCOMMAND OPTIONS...
loses_nothing()
{
	local command=("$IOTRACE_READER" "$2" "$TRACE" "${@:3}")

	cd "$(mktemp -d "$TMP/XXXXXX")" || return
	"$1" "${command[@]}"
	assert_equal '' "$(find . -type f)"
	assert_status 0 "${command[@]}"
	files >"$TMP/before"
	assert_match . "$TMP/before"
	assert_no_match '\.part' "$TMP/before"
	"$1" "${command[@]}"
	files | diff "$TMP/before" -
}

for failure in with_a_mistyped_device with_no_room; do
	while read -ra words; do
		tap_test "${words[*]}, ${failure//_/ }" loses_nothing $failure "${words[@]}"
	done <<-EOF
		logs -o out
		anonymize -o out
		report --html out.html
		plot -o out.png
		plot -o out.svg
		export --format csv -o out
		export --format blktrace -o out
		export --format fio -o out
		export --format perfetto -o out
		export --format libcachesim -o out
	EOF
done
tap_done
