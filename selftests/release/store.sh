#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Record the archive that stored_test.sh wants of the current format, after
# `make iotrace-reader module-6.12`. That of a released format is never made again.
set -euo pipefail

if [ "${1:-}" = --in-guest ]; then
	insmod build/6.12/iotrace.ko
	cp iotrace-reader /tmp
	cd /tmp
	mkfs.ext4 -q -E lazy_itable_init=0 /dev/vda
	mount /dev/vda /mnt
	sync
	./iotrace-reader -o "$2" -a -d /dev/vda -- sh -c 'cd /mnt; mkdir db
		dd if=/dev/zero of=db/new bs=8k count=4 conv=fsync status=none; mv db/new db/table
		dd if=db/table iflag=nocache count=0 status=none; cat db/table >/dev/null; sync'
	exit
fi

version=$(awk '$2 == "TRACE_FORMAT_VERSION" { print $3 }' reader/trace/info.h)
stored=$PWD/selftests/release/stored/format-$version
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
scripts/vm.sh --kernel 6.12 --disk 64M --writable "$run" -- "$0" --in-guest "$run"
cd "$run"/*
install -m 644 raw_trace_*.tar.gz "$stored.tar.gz"
sha256sum -- */log/* >"$stored.sha256"
