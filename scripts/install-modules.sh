#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Put modules where modprobe finds them, or take ours away for every kernel.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

readonly SUBDIRECTORY=extra/iotrace

# A staged tree is indexed by whoever installs it.
index_modules()
{
	[ -n "$destdir" ] || depmod "$1"
}

install_modules()
{
	local release

	release=$(modinfo -F vermagic "$1" | cut -d ' ' -f 1)
	install -v -D -m 644 -t "$modules/$release/$SUBDIRECTORY" "$@"
	index_modules "$release"
}

remove_modules()
{
	local kernel

	for kernel in "$modules"/*; do
		[ -d "$kernel/$SUBDIRECTORY" ] || continue
		rm -rv "${kernel:?}/$SUBDIRECTORY"
		rmdir --ignore-fail-on-non-empty "$kernel/${SUBDIRECTORY%/*}"
		index_modules "${kernel##*/}"
	done
}

[[ $# -ge 3 && $1 =~ ^(install|remove)$ ]] || usage "install|remove DESTDIR MODULES_ROOT [MODULE...]"
destdir=$2 modules=$2$3
"$1_modules" "${@:4}"
