#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the guest tests: inject the sample driver and KERNEL's own null_blk and
# fat, and build them in DIRECTORY with their own makefiles. A warning fails it.
set -euo pipefail
. selftests/cps/corpus.sh

kernel=$1 directory=$(realpath -m "$2")
rm -rf "$directory"
mkdir -p "$directory/sample"
cp selftests/cps/sample/* selftests/cps/fixtures/hard_cases.c "$directory/sample"
goals=sample/

if [ "$kernel" != 5.10 ]; then
	copy_sources "$directory" "$kernel" drivers/block/null_blk fs/fat
	goals+=" drivers/block/null_blk/ fs/fat/"
fi
echo "obj-m += $goals" >"$directory/Kbuild"
find "$directory" -name '*.c' -exec cps/cps_tracer {} + >"$directory/report"
build_modules "$kernel" "$directory"
