#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest of btt_test.sh: real workloads, captured by blktrace and by us at once. btt confuses
# I/Os in flight to one sector, and takes null_blk for device-mapper, so the jobs keep to their own
# ranges of SCSI disks.
set -euo pipefail
out=$1 module=$2 reader=$3
cd /tmp

# Back merges, front merges, random I/O and flushes, spread over the CPUs.
jobs_on()
{
	local file=filename=/dev/$1

	printf '%s\n' \
		"[$1]" "$file" rw=write iodepth=24 iodepth_batch=6 iodepth_batch_complete_min=6 \
		cpus_allowed=0 \
		"[$1]" "$file" rw=read:-8k offset=4M iodepth=16 cpus_allowed=1 \
		"[$1]" "$file" rw=randrw offset=8M iodepth=8 cpus_allowed=2 \
		"[$1]" "$file" rw=write offset=12M size=64k ioengine=psync fdatasync=4
}

# wait_for_tracing NAME DISK PID: it has begun once messages fill a buffer and reach a file.
wait_for_tracing()
{
	until [ -n "$(find "$1" -name "$2.*" -size +0)" ]; do
		kill -0 "$3"
		for _ in {1..110}; do
			{ printf '%100s' hello >"/sys/kernel/debug/block/$2/msg"; } 2>/dev/null || break
		done
		sleep 0.2
	done
}

# capture NAME DISKS COMMAND...
capture()
{
	local name=$1 disks disk tracer
	read -ra disks <<<"$2"
	shift 2

	mkdir "$name"
	blktrace -b 16 -n 512 -D "$name" "${disks[@]/#/--dev=/dev/}" >"$name/blktrace.txt" &
	tracer=$!
	for disk in "${disks[@]}"; do
		wait_for_tracing "$name" "$disk" $tracer
	done
	cat "/sys/block/${disks[0]}/stat" >"$name/stat"
	"$reader" -o "$name/own" -l block --no-logs -a "${disks[@]/#/-d/dev/}" -- "$@"
	cat "/sys/block/${disks[0]}/stat" >>"$name/stat"
	kill -INT $tracer
	wait $tracer
}

insmod "$module"
modprobe -a sd_mod dm_mod
modprobe scsi_debug dev_size_mb=64 max_luns=2 ndelay=500000 max_queue=8
# The disks are probed side by side, and have had their first reads once they can be opened.
until { : </dev/sda && : </dev/sdb; } 2>/dev/null; do sleep 0.1; done
echo mq-deadline >/sys/block/sda/queue/scheduler
echo none >/sys/block/sdb/queue/scheduler

{
	printf '%s\n' '[global]' direct=1 ioengine=libaio bs=4k size=2M thread
	jobs_on sda
	jobs_on sdb
} >jobs.fio
capture mixed 'sda sdb' fio --output-format=json --output=mixed/fio.json jobs.fio

# Ten writes of 256 KiB, each split in four.
echo 64 >/sys/block/sda/queue/max_sectors_kb
capture split sda dd if=/dev/zero of=/dev/sda bs=256k count=10 oflag=direct status=none

# A journal on a striped volume on partitions: remaps, dm's own splits, and flushes around data.
printf ',24M\n,24M\n' | sfdisk -q /dev/sdb
dmsetup create --noudevsync striped --table '0 98304 striped 2 64 /dev/sdb1 0 /dev/sdb2 0'
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard /dev/dm-0
mount -o noinit_itable,no_prefetch_block_bitmaps,commit=600 /dev/dm-0 /mnt
sync
capture stacked 'sdb dm-0' dd if=/dev/zero of=/mnt/log bs=96k count=20 oflag=direct,sync status=none

cp -r mixed split stacked "$out"
