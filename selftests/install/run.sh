#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make test-install`: put the packages and a built clone in STAGE, away from the
# checkout, and run the tests on them. Compiling in a guest would take too long.
set -euo pipefail

KERNEL_DIR=$(scripts/kernel.sh "$KERNEL")
STAGE=$(mktemp -d)
trap 'rm -rf "$STAGE"' EXIT
export KERNEL_DIR STAGE
unset MAKEFLAGS MAKELEVEL

cp "$BUILD"/deb/iotrace*.deb selftests/install/{installed.sh,machine.sh} selftests/tap.sh "$STAGE"
git clone -q "file://$PWD" "$STAGE/clone"
env -u BUILD -u READER make -C "$STAGE/clone" -j "$(nproc)" KDIR="$KERNEL_DIR/build" all man \
	>"$STAGE/log" 2>&1 || {
	tail -n 40 "$STAGE/log"
	echo "The clone does not build." >&2
	exit 1
}

PROGRAM_TIMEOUT=3300 ARGS='' READER='' \
	scripts/test/run.sh --machine "$(echo selftests/install/{destdir,dkms,guest}_test.sh)"
