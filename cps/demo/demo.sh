#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make demo`: inject pblk in DIRECTORY, build it, and run it in a virtual machine.
set -euo pipefail

CPS=$(cd "$(dirname "$0")/.." && pwd -P)
directory=$(realpath -m "${1:-$CPS/lightnvm}")

"$CPS/tools/lightnvm.sh" "$directory"
"$CPS/../scripts/deps.sh" kernel
kernel=$("$CPS/../scripts/kernel.sh" 5.10)

"$CPS/cps_tracer" "$directory"/pblk*.c | grep ^Instrumented
echo "Building pblk and the runtime for Linux 5.10."
MAKEFLAGS='' make -s -j "$(nproc)" -C "$kernel/build" M="$directory" modules
echo "Booting it, and writing 32 KiB to /dev/pblk0."
"$CPS/../scripts/vm.sh" --kernel 5.10 --timeout 300 --visible "$directory" --visible "$CPS" -- \
	"$CPS/demo/one-write.sh" "$directory"
