#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# Load the modules that `make M=DIRECTORY` built, each after those that it needs,
# whether they are among these or the kernel's own. Load cps.ko first.
set -eu

die()
{
	echo "${0##*/}: $*" >&2
	exit 1
}

# One "NAME PATH" a line. Kernels differ in the suffix, and in where the path starts.
list_modules()
{
	for directory; do
		while read -r path; do
			case $path in
			*cps-runtime/*)	continue ;;
			/*)		;;
			*)		path=$directory/$path ;;
			esac
			echo "$(modinfo -F name "${path%.*}.ko") ${path%.*}.ko"
		done <"$directory/modules.order"
	done
}

# load NAME: in a subshell, which gives each call variables of its own.
load()
(
	[ ! -e "/sys/module/$1/initstate" ] || exit 0
	path=$(echo "$modules" | sed -n "s/^$1 //p" | head -n 1)
	[ -n "$path" ] || exec modprobe "$1"
	for needed in $(modinfo -F depends "$path" | tr ',-' ' _'); do
		load "$needed"
	done
	insmod "$path"
)

[ $# -gt 0 ] || die "usage: $0 DIRECTORY..."
for directory; do
	[ -f "$directory/modules.order" ] || die "$directory has no modules.order: build it first"
done
modules=$(list_modules "$@")
names=$(echo "$modules" | cut -d ' ' -f 1)
for name in $names; do
	[ ! -e "/sys/module/$name/initstate" ] || die "$name is loaded already: rmmod it first"
done
for name in $names; do
	load "$name"
done
