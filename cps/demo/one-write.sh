#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a 5.10 guest: trace one write through the pblk in DIRECTORY, and then a bad request.
set -euo pipefail

readonly DEBUGFS=/sys/kernel/debug/cps
demo=$(dirname "$0")

"$demo/start-pblk.sh" "$1" level=0

echo 3 >$DEBUGFS/level
dd if=/dev/urandom of=/dev/pblk0 bs=32K count=1 oflag=direct conv=fsync status=none
echo 0 >$DEBUGFS/level
awk -f "$demo/three-trees.awk" $DEBUGFS/trace

printf '\n4. A bad request: 3 sectors for each write. pblk says only "Invalid argument".\n\n'
echo returns strings pid=$$ >$DEBUGFS/options
echo 3 >$DEBUGFS/level
if echo 3 2>/dev/null >/sys/block/pblk0/pblk/max_sec_per_write; then
	echo "pblk accepted it" >&2
	exit 1
fi
echo 0 >$DEBUGFS/level
"$demo/../cps_tracer" --errors $DEBUGFS/trace
