#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How the traces in data/ were made, with the module and reader of version 0.1.0:
#
#	scripts/vm.sh --kernel 6.12 --disk 64M --disk 64M --writable DIR -- \
#		selftests/release/record_guest.sh DIR MODULE READER
# shellcheck disable=SC2016 # for the inner shells
set -euo pipefail
out=$1
insmod "$2"
cp "$3" /tmp/iotrace-reader
mkdir /tmp/runs
cd /tmp

# record NAME OPTIONS... -- COMMAND...
record()
{
	sync
	echo 1 >/proc/sys/vm/drop_caches
	./iotrace-reader -o "runs/$1" "${@:2}"
}

modprobe dm-delay
echo , | sfdisk -q /dev/vda
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 /dev/vda1
mount -o noatime,no_prefetch_block_bitmaps /dev/vda1 /mnt
dmsetup create --noudevsync slow --table '0 65536 delay /dev/vdb 0 20'
mkdir /sys/fs/cgroup/shop /mnt/db
head -c 256K /dev/zero | tee /mnt/db/{table.sst,mapped} >/mnt/db/direct

cat >work <<'END'
cat /mnt/db/table.sst /mnt/db/table.sst >/dev/null
dd if=/dev/zero of=/mnt/db/wal.log bs=3000 count=3 conv=fsync status=none
cp /mnt/db/wal.log $'/mnt/a, "b"\n\xff=я'
cat /mnt/db 2>/dev/null
dd if=/dev/dm-0 of=/dev/null bs=8k count=2 iflag=direct status=none
echo $$ >/sys/fs/cgroup/shop/cgroup.procs
fio --output=/dev/null --thread --size=256k --number_ios=4 --invalidate=0 \
	--name=aio --filename=/mnt/db/direct --direct=1 --ioengine=libaio --iodepth=2 --rw=randrw \
	--name=uring --filename=/mnt/db/direct --direct=1 --ioengine=io_uring --rw=read \
	--name=mmap --filename=/mnt/db/mapped --ioengine=mmap --rw=randread
echo unsynced >>/mnt/db/wal.log
sync
END
record full -a -d /dev/vda -d /dev/dm-0 -- bash work
record classic --probes classic -d /dev/vda -- \
	sh -c 'head -c 40k /mnt/db/table.sst >/mnt/copy; sync /mnt/copy'
record split --split 1s -d /dev/vda -- perl -MIO::Handle -e 'open F, ">/mnt/ticks";
	for (1 .. 5) { syswrite F, "x" x 5000; F->sync; select undef, undef, undef, 0.5 }'
record lossy -b 4K -d /dev/vda -- sh -c 'kill -STOP $PPID
	dd if=/mnt/db/table.sst of=/dev/null bs=512 status=none; kill -CONT $PPID' || [ $? -eq 3 ]

mkdir runs/blktrace
blktrace -D runs/blktrace -d /dev/vda >/dev/null &
until [ -e runs/blktrace/vda.blktrace.0 ]; do sleep 0.2; done
sleep 3
taskset -c 0 dd if=/dev/zero of=/mnt/db/wal.log bs=64k count=4 oflag=sync status=none
taskset -c 1 dd if=/mnt/db/direct of=/dev/null bs=16k count=6 iflag=direct status=none
kill -INT $!
wait
cp -r runs/. "$out"
