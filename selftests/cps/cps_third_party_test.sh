#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Drivers from Debian's DKMS packages: injected, built and loaded as cps_tracer says,
# and given a bad request, whose -EINVAL must be traced to its line.
. scripts/lib/common.sh
. scripts/lib/apt.sh
. selftests/tap.sh
. selftests/cps/corpus.sh

# These versions are of that kernel's time.
readonly KERNEL=6.1
drivers=$TMP/drivers

builds()
{
	apt_unpack bookworm "$TMP/packages" v4l2loopback-dkms dm-writeboost-dkms
	mkdir "$drivers"
	cp -a "$TMP"/packages/usr/src/v4l2loopback-* "$drivers/v4l2loopback"
	cp -a "$TMP"/packages/usr/src/dm-writeboost-* "$drivers/dm-writeboost"
	cp -a "$drivers" "$TMP/pristine"
	KDIR=$(scripts/kernel.sh "$KERNEL")/build cps/cps_tracer "$drivers/**/*.c" >"$TMP/report"
	assert_no_match 'not every argument' "$TMP/report"
	build_as_printed "$TMP/report"
}

fails_in_guest()
{
	scripts/vm.sh --kernel "$KERNEL" --cpus 1 --timeout 600 --disk 64M --disk 64M --writable "$TMP" \
		-- selftests/cps/bad_requests.sh "$TMP"
}

# traced DRIVER FILE FUNCTION DEPTH BEFORE: the line before the return has BEFORE in it.
traced()
{
	local line

	assert_status 0 cps/cps_tracer --errors "$TMP/$1.trace"
	assert_match '^1 outermost call failed' "$TMP/stdout"
	assert_equal "$4" "$(grep -c '^  .* = -22 (EINVAL) at line' "$TMP/stdout")"
	line=$(sed -nE "s/.*: -22 \(EINVAL\) from $2:([0-9]+) in $3\$/\1/p" "$TMP/stdout")
	sed -n "${line}p" "$TMP/pristine/$1/$2" | grep -w return
	sed -n "$((line - 5)),${line}p" "$TMP/pristine/$1/$2" | grep -F "$5"
}

restored()
{
	local file

	cps/cps_tracer rm "$drivers/**/*.c"
	while read -r file; do
		cmp "$TMP/pristine/$file" "$drivers/$file"
	done < <(cd "$TMP/pristine" && find . -type f)
}

tap_test "v4l2loopback and dm-writeboost build as printed, with no warning" builds
tap_test "they load as printed, and refuse bad requests" fails_in_guest
tap_test "v4l2loopback: a frame rate of 0" \
	traced v4l2loopback v4l2loopback.c set_timeperframe 2 'tpf->denominator < 1'
tap_test "dm-writeboost: an unknown option in the table" \
	traced dm-writeboost dm-writeboost-target.c do_consume_optional_argv 3 'Invalid optional key'
tap_test "removal restores both" restored
tap_done
