#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make bench`, on each of KERNELS.
set -euo pipefail

CPS=$(cd "$(dirname "$0")/.." && pwd -P)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$CPS/../scripts/deps.sh" kernel
for name in ${KERNELS:-6.12}; do
	kernel=$("$CPS/../scripts/kernel.sh" "$name")
	directory=$work/$name
	mkdir "$directory"
	cp "$CPS"/bench/{Kbuild,driver.c,subject.h} "$directory"
	cp "$CPS/bench/subject.c" "$directory/traced.c"
	cp "$CPS/bench/subject.c" "$directory/plain.c"
	"$CPS/cps_tracer" "$directory/traced.c" >/dev/null
	MAKEFLAGS='' make -s -j "$(nproc)" -C "$kernel/build" M="$directory" modules
	"$CPS/../scripts/vm.sh" --kernel "$name" --icount --visible "$directory" -- \
		"$CPS/bench/measure.sh" "$directory"
done
