#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a 5.10 guest: trace one write through the pblk in DIRECTORY, and show it.
set -euo pipefail

readonly DEBUGFS=/sys/kernel/debug/cps
demo=$(dirname "$0")

"$demo/start-pblk.sh" "$1" level=0

echo 3 >$DEBUGFS/level
dd if=/dev/urandom of=/dev/pblk0 bs=32K count=1 oflag=direct conv=fsync status=none
echo 0 >$DEBUGFS/level
awk -f "$demo/three-trees.awk" $DEBUGFS/trace
