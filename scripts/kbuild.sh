#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Build iotrace.ko or cps.ko into OUTPUT, for the kernel at KDIR.
#
# kbuild writes beside the sources, so it is given a tree of links to them: each
# kernel then keeps its own objects.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

check_headers()
{
	[ ! -f "$kdir/Makefile" ] || return 0
	cat >&2 <<-EOF
		There are no kernel headers in $kdir. Install them:

		    sudo apt install linux-headers-$(uname -r)     # Debian, Ubuntu
		    sudo dnf install kernel-devel-$(uname -r)      # Fedora, RHEL

		or name another kernel's with KDIR=. 'make demo' needs no headers: it runs
		in a virtual machine. 'make iotrace-reader' builds the reader alone.
	EOF
	exit 1
}

# link_sources DIR PATH...
link_sources()
{
	local from=$1
	shift

	find "$farm" -xtype l -delete
	(cd "$from" && find "$@" \( -name lightnvm -o -name build \) -prune -o -type f \
		\( -name '*.[chS]' -o -name '*.sh' -o -name '*.mk' -o -name 'Kbuild*' \) \
		! -name '*.mod.c' -print) |
	while read -r file; do
		[ "$farm/$file" -ef "$from/$file" ] && continue
		mkdir -p "$(dirname "$farm/$file")"
		ln -sf "$from/$file" "$farm/$file"
	done
}

[ $# -ge 3 ] || usage "iotrace|cps KDIR OUTPUT [MAKE_ARGUMENTS...]"
module=$1 kdir=$2 output=$3
shift 3
check_headers

farm=$(realpath -m "$output/$module")
mkdir -p "$farm"
exec 9>"$farm.lock"
flock 9

case $module in
iotrace)	link_sources "$ROOT" Kbuild module ;;
cps)		link_sources "$ROOT/cps" . ;;
*)		die "unknown module '$module': choose iotrace or cps" ;;
esac

# The variables on our own make's command line mean other things to kbuild.
MAKEFLAGS=$(sed -E 's/(^| )-- .*//' <<<"${MAKEFLAGS:-}")
export MAKEFLAGS
make --no-print-directory -C "$kdir" M="$farm" "$@" modules
cmp -s "$farm/$module.ko" "$output/$module.ko" || cp "$farm/$module.ko" "$output/"
