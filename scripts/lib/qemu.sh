# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Find a QEMU of version 8.1 or later. Older ones crash or hang a guest with
# several CPUs that patches its own code, which is what every tracer does.

qemu_is_recent()
{
	local version

	version=$("$1" --version | sed -n '1s/.*version \([0-9.]*\).*/\1/p')
	printf '8.1\n%s\n' "$version" | sort -VC
}

# find_qemu PROGRAM PACKAGE: set the array QEMU to the command that runs it.
# shellcheck disable=SC2034 # for the caller
find_qemu()
{
	local program=$1 package=$2 dir=$CACHE/qemu/$2

	command -v "$program" >/dev/null || die "$program is missing: install $package"
	QEMU=("$program")
	! qemu_is_recent "$program" || return 0

	cached "$dir" apt_unpack "bookworm-backports:$(dpkg --print-architecture)" "$dir" \
		"$package" qemu-system-common qemu-system-data seabios
	QEMU=("$dir/usr/bin/$program" -L "$dir/usr/share/qemu" -L "$dir/usr/share/seabios")
	qemu_is_recent "${QEMU[0]}" ||
		die "the QEMU of bookworm-backports does not run here: install QEMU 8.1 or later"
}
