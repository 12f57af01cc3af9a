#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make test-install`: prepare the packages and a built clone, and have a guest
# install and use each. Compiling the reader there would take too long.
set -euo pipefail

kernel_dir=$(scripts/kernel.sh "$KERNEL")
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

cp "$BUILD"/deb/iotrace*.deb selftests/install/{installed.sh,machine.sh} selftests/tap.sh "$stage"
git clone -q "file://$PWD" "$stage/clone"
env -u MAKEFLAGS -u BUILD -u READER make -C "$stage/clone" -j "$(nproc)" KDIR="$kernel_dir/build" \
	>"$stage/log" 2>&1 || {
	tail -n 40 "$stage/log"
	echo "Bail out! the clone does not build"
	exit 1
}

scripts/vm.sh --kernel "$KERNEL" --memory 3G --disk 1G --timeout 7200 --visible "$stage" -- \
	"$stage/machine.sh" "$PWD" "$kernel_dir" "$stage"
