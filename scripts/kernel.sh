#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Unpack one of Debian's kernels into the cache, and print its directory:
#
#   vmlinuz, config, release    the image, its configuration and its `uname -r`
#   build                       the headers, usable as KDIR
#   lib/modules/RELEASE         the modules, usable with `modprobe -d`
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$ROOT/scripts/lib/apt.sh"
. "$ROOT/scripts/lib/kernels.sh"
. "$ROOT/scripts/lib/toolchain.sh"

# The packages that make up the kernel itself, among those that PACKAGE needs.
kernel_packages()
{
	local package

	echo "$1"
	for package in $(apt_depends "$KERNEL_ARCHIVE" "$1"); do
		case $package in
		linux-headers-*-common* | linux-kbuild-* | linux-binary-* | linux-modules-* | \
		linux-base-[0-9]*)
			kernel_packages "$package" ;;
		esac
	done
}

# kbuild's own programs run on the host, so they come from the host's archive.
use_cross_toolchain()
{
	local kbuild

	"$ROOT/scripts/deps.sh" arm64
	kbuild=$(apt_depends "$KERNEL_ARCHIVE" "linux-headers-$(cat "$dir/release")" |
		grep ^linux-kbuild-)
	apt_unpack "${KERNEL_ARCHIVE%:*}" "$dir" "$kbuild"
}

# The headers expect to be in /usr/src, and to find their own version of gcc.
relocate_headers()
{
	local variables=$dir/build/.kernelvariables compiler

	sed -i "s|/usr/src/|$dir/usr/src/|" "$dir/build/Makefile"
	compiler=$(grep -o 'gcc-[0-9]*' "$variables" | sort -u)
	if [ "$KERNEL_ARCH" = arm64 ]; then
		use_cross_toolchain
	elif command -v "$compiler" >/dev/null; then
		return
	elif [ "${compiler#gcc-}" -gt "$(gcc -dumpversion | cut -d . -f 1)" ]; then
		use_own_toolchain "$dir" "$KERNEL_ARCHIVE" "$compiler"
		return
	fi
	command -v "$compiler" >/dev/null || sed -i "s/$compiler/gcc/" "$variables"
}

fetch_kernel()
{
	local headers release packages

	"$ROOT/scripts/deps.sh" kernel
	headers=$(apt_depends "$KERNEL_ARCHIVE" "linux-headers-$KERNEL_FLAVOUR" |
		grep '^linux-headers-[0-9]') ||
		die "$KERNEL_ARCHIVE has no linux-headers-$KERNEL_FLAVOUR: is its security archive" \
			"among apt's sources? If not, set DEBIAN_SECURITY_MIRROR"
	release=${headers#linux-headers-}
	[[ $release == "${name%%-*}"[.+-]* ]] ||
		die "$KERNEL_ARCHIVE now has Linux $release, not $name: update scripts/lib/kernels.sh"

	note "fetching Linux $release"
	mkdir -p "$dir/usr/lib"
	ln -s usr/lib "$dir/lib"
	packages=$(kernel_packages "$headers"; kernel_packages "linux-image-$release")
	# shellcheck disable=SC2046 # a list of words
	apt_unpack "$KERNEL_ARCHIVE" "$dir" $(sort -u <<<"$packages")

	echo "$release" >"$dir/release"
	ln -sr "$(find "$dir" -type f -name 'vmlinuz*' -print -quit)" \
		"$dir/vmlinuz"
	ln -s "usr/src/$headers" "$dir/build"
	ln -s build/.config "$dir/config"
	ln -sfnr "$dir/build" "$dir/lib/modules/$release/build"
	relocate_headers
	depmod -b "$dir" "$release"
}

[ $# -eq 1 ] || usage "NAME, one of: $KERNEL_NAMES"
name=$1
describe_kernel "$name"
dir=$CACHE/kernels/$name
cached "$dir" fetch_kernel
echo "$dir"
