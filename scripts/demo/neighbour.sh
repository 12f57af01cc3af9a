#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A database beside a backup on a slow disk, recorded before and after the backup is given a limit.
set -euo pipefail

reader=$1 output=$2
readonly DISK=/sys/kernel/config/nullb/nullb0 BACKUP=/sys/fs/cgroup/backup

make_slow_disk()
{
	local setting

	modprobe configfs
	modprobe null_blk nr_devices=0
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	mkdir $DISK
	for setting in size=256 memory_backed=1 irqmode=2 completion_nsec=8000000 hw_queue_depth=2 \
		power=1; do
		echo "${setting#*=}" >"$DISK/${setting%=*}"
	done
	echo mq-deadline >/sys/block/nullb0/queue/scheduler
	echo 64 >/sys/block/nullb0/queue/nr_requests
	mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 /dev/nullb0
	mount /dev/nullb0 /mnt
}

back_up()
{
	echo "$BASHPID" >$BACKUP/cgroup.procs
	exec fio --name=backup --filename=/mnt/backup.img --size=64M --rw=write --bs=1M --direct=1 \
		--ioengine=libaio --iodepth=4 --thread --time_based --runtime=600 --output=/dev/null
}

# record NAME: only the database is traced, as its owner would begin.
record()
{
	"$reader" -o "$output/$1" -- sqlite3 /mnt/shop.db '.read /tmp/orders.sql'
}

make_slow_disk
echo +io >/sys/fs/cgroup/cgroup.subtree_control
mkdir $BACKUP
sqlite3 /mnt/shop.db "CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT);"
seq -f "INSERT INTO orders (item) VALUES ('item %g');" 10 >/tmp/orders.sql

back_up >/dev/null 2>&1 &
backup=$!
disk=$(cat /sys/block/nullb0/dev)
until grep -q "^$disk .*wbytes=[1-9]" $BACKUP/io.stat; do
	kill -0 $backup
	sleep 0.2
done
record before
echo "$disk wbps=1048576" >$BACKUP/io.max
record after
kill $backup
wait
umount /mnt
