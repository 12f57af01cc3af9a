#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What a packager does with the clone that run.sh prepared: PREFIX and DESTDIR.
# shellcheck source=selftests/tap.sh
. selftests/tap.sh

DESTINATION="$TMP/staged here"
PREFIX=/opt/tracing

staged_make()
{
	env -u BUILD -u READER make -C "$STAGE/clone" KDIR="$KERNEL_DIR/build" PREFIX="$PREFIX" \
		DESTDIR="$DESTINATION" "$@"
}

staged_files()
{
	find "$DESTINATION" ! -type d -printf '%m /%P\n' | LC_ALL=C sort -k 2
}

installs()
{
	local modules

	modules=/lib/modules/$(<"$KERNEL_DIR/release")/extra/iotrace
	staged_make install
	diff - <(staged_files | grep -v " $PREFIX/share/doc/iotrace/") <<-EOF
		644 $modules/cps.ko
		644 $modules/iotrace.ko
		755 $PREFIX/bin/cps_tracer
		755 $PREFIX/bin/iotrace-reader
		644 $PREFIX/lib/systemd/system/iotrace.service
		644 $PREFIX/share/bash-completion/completions/iotrace-reader
		644 $PREFIX/share/man/man1/cps_tracer.1
		644 $PREFIX/share/man/man1/iotrace-reader.1
	EOF
	cmp "$STAGE/clone/README.md" "$DESTINATION$PREFIX/share/doc/iotrace/README.md"
	assert_match "^ExecStart=$PREFIX/bin/iotrace-reader " \
		"$DESTINATION$PREFIX/lib/systemd/system/iotrace.service"
}

uninstalls()
{
	install -m 755 /dev/null "$DESTINATION$PREFIX/bin/other"
	staged_make uninstall
	assert_equal "755 $PREFIX/bin/other" "$(staged_files)"
}

tap_test "make install follows PREFIX and DESTDIR" installs
tap_test "make uninstall removes all of that, and nothing else" uninstalls
tap_done
