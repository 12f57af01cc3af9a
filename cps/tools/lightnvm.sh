#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Fill DIRECTORY with lightnvm's unmodified sources from Debian's Linux 5.10, a
# kbuild file for building them out of tree, and a test device to run them on.
set -euo pipefail

CPS=$(cd "$(dirname "$0")/.." && pwd -P)
directory=${1:?usage: $0 DIRECTORY}

if [ -e "$directory" ]; then
	echo "$directory is there already, and is kept: delete it to fetch it afresh."
	exit
fi
if [ ! -x "$CPS/../scripts/kernel-source.sh" ]; then
	echo "Fetching lightnvm needs iotrace's scripts/ beside $CPS: use a whole checkout." >&2
	exit 1
fi

tree=$("$CPS/../scripts/kernel-source.sh" 5.10 drivers/lightnvm)
partial=$(mktemp -d "$directory.XXXXXX")
trap 'rm -rf "$partial"' EXIT

mkdir -p "$partial/lightnvm"/{testbed,drivers/lightnvm}
cd "$partial/lightnvm"
cp "$tree"/drivers/lightnvm/*.[ch] .
cp "$CPS/demo/lightnvm.kbuild" Kbuild
cp "$CPS"/demo/*.c testbed/
# pblk's tracepoints look for their header in ../../drivers/lightnvm.
ln -s ../../pblk-trace.h drivers/lightnvm/
cd "$OLDPWD"
mv "$partial/lightnvm" "$directory"
echo "lightnvm is in $directory."
