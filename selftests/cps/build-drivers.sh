#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# For the guest tests: inject the sample driver, or KERNEL's own null_blk and fat, and
# build them in DIRECTORY with their own makefiles. A warning fails it.
set -euo pipefail
. selftests/cps/corpus.sh

# It takes the runtime that the tests have built already, through KBUILD_EXTRA_SYMBOLS.
sample()
{
	local sample=$directory/sample count

	mkdir "$sample"
	echo "obj-m += sample/" >"$directory/Kbuild"
	cp selftests/cps/sample/* selftests/cps/fixtures/{hard_cases.c,values.h} "$sample"
	count=$(sed -n 's/^#define VALUE_COUNT //p' "$sample/values.h")
	awk -v COUNT="$count" -f selftests/cps/values.awk >"$sample/traced_values.c"
	cps/cps_tracer "$sample"/*.c >"$directory/report"
	awk -v COUNT="$count" -f selftests/cps/values.awk >"$sample/plain_values.c"
	cp -r selftests/cps/fixtures/release "$sample"
	build_modules "$kernel" "$directory" KBUILD_EXTRA_SYMBOLS="$directory/../cps/Module.symvers"
}

# Four modules in two directories, and a third directory that is injected and never built.
kernels_own()
{
	copy_sources "$directory" "$kernel" drivers/block/null_blk fs/fat
	echo "obj-m += drivers/block/null_blk/ fs/fat/" >"$directory/Kbuild"
	mkdir "$directory/an_example"
	echo "obj-m += example.o" >"$directory/an_example/Makefile"
	echo "int example(void) { return does not compile; }" >"$directory/an_example/example.c"
	KDIR=$(scripts/kernel.sh "$kernel")/build cps/cps_tracer "$directory/**/*.c" >"$directory/report"
	build_as_printed "$directory/report"
}

what=$1 kernel=$2 directory=$(realpath -m "$3")
rm -rf "$directory"
mkdir -p "$directory"
case $what in
sample)		sample ;;
kernels-own)	kernels_own ;;
esac
