#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a guest with two disks: record what views_test.sh examines, each run in a
# directory under $1, with what the workload itself reported beside it.
# shellcheck disable=SC2016 # perl's variables
set -euo pipefail
out=$1
# What must not survive anonymizing has "Secret" in it.
data=/mnt/SecretMount

# record NAME [OPTIONS]: the guest's own /tmp takes the output, which 9p would slow.
record()
{
	"$IOTRACE_READER" -o "/tmp/runs/$1" -b 16M "${@:2}"
}

drop_caches()
{
	sync
	echo 3 >/proc/sys/vm/drop_caches
}

record_fio()
{
	fio --directory=$data --name=random --size=16M --create_only=1 --name=stream --size=16M \
		--create_only=1 >/dev/null
	drop_caches
	record fio -d $data -- fio --output-format=json --output=/tmp/runs/fio.json \
		--directory=$data --size=16M \
		--name=random --ioengine=libaio --direct=1 --iodepth=8 --rw=randrw --number_ios=1200 \
			--rate_iops=300 \
		--name=stream --rw=read --bs=64k --loops=2 --invalidate=0 --rate=16m \
		--name=logger --rw=write --bs=16k --size=1M --fsync=4 --rate=500k
}

# A cold pass over 512 pages and a warm one, on each of two hosts.
record_hosts()
{
	local host

	head -c 2M /dev/urandom >$data/table
	for host in alpha beta; do
		drop_caches
		hostname $host
		record $host -d $data -- sh -c "cat $data/table $data/table >/dev/null
			dd if=/dev/zero of=$data/$host.log bs=4k count=${#host} conv=fsync status=none"
	done
}

# The file is open before the trace begins.
record_paced()
{
	head -c 1000000 /dev/urandom >$data/paced
	record paced -d $data -- perl -e '
		open(F, "+<&=0") or die;
		for (1 .. 20) {
			$read += sysread(F, $buffer, 40000);
			$written += syswrite(F, "x" x 12288);
			select(undef, undef, undef, 0.1) if $_ < 20;
		}
		$read += sysread(F, $buffer, 4096);
		print "$read $written\n"' <>$data/paced >/tmp/runs/paced.truth
}

record_names()
{
	local program='/tmp/=1+1,<b>"&'

	cp /usr/bin/tee "$program"
	mkdir -p $data/names
	(cd $data/names && echo text | record names -d $data -- "$program" \
		'a,b' 'say "hi"' $'two\nlines' $'\xff\e[2J' 'x;=1+1' 'привет' '<script>' 'back\slash' \
		>/dev/null)
}

record_tiny()
{
	drop_caches
	record empty -d /dev/vdb -w 0.2
	record one -l block -d /dev/vdb -- dd if=/dev/vdb of=/dev/null bs=4k skip=100 count=1 \
		iflag=direct status=none
}

record_slow()
{
	local sectors

	sectors=$(blockdev --getsz /dev/vdb)
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=1 /dev/vdb 64M
	modprobe dm-delay
	dmsetup create SecretVolume --noudevsync --table "0 $sectors delay /dev/vdb 0 0 /dev/vdb 0 300"
	dmsetup mknodes
	mkdir /mnt/slow
	mount /dev/mapper/SecretVolume /mnt/slow
	record fsync -- fio --directory=/mnt/slow --name=syncer --numjobs=2 --rw=write --bs=4k \
		--size=12k --fsync=1 --fallocate=none --create_on_open=1 --output-format=json \
		--output=/tmp/runs/fsync.json
	umount /mnt/slow

	# This read cannot end before the trace does.
	dmsetup suspend --noudevsync SecretVolume
	record stuck -- sh -c 'dd if=/dev/mapper/SecretVolume of=/dev/null bs=4k count=1 \
		iflag=direct status=none &
		until grep -q "^State:.D" /proc/$!/status && [ -e /proc/$!/fd/0 ] &&
			grep -qE "dio|bio_wait" /proc/$!/stack; do sleep 0.1; done; sleep 0.5'
	dmsetup resume --noudevsync SecretVolume
}

record_secrets()
{
	local cgroup=/sys/fs/cgroup/SecretGroup
	local work="echo 0 >$cgroup/cgroup.procs
		exec /tmp/SecretTool if=$data/table of=$data/SecretDir/SecretFile conv=fsync bs=64k \
			status=none"

	hostname SecretHost
	mkdir $cgroup $data/SecretDir
	cp /usr/bin/dd /tmp/SecretTool
	head -c 32 /dev/urandom >/tmp/runs/SecretKey
	cp /proc/sys/kernel/random/boot_id /tmp/runs/boot_id
	drop_caches
	record SecretPlain -- sh -c "$work"
	record SecretHidden --anonymize --key-file /tmp/runs/SecretKey -a -- sh -c "$work"
	"$IOTRACE_READER" -o - --anonymize -- sh -c "$work" >/tmp/runs/hidden.txt
}

insmod "$IOTRACE_KO"
mkdir -p $data /tmp/runs
mkfs.ext4 -q -E lazy_itable_init=0 /dev/vda 256M
mount /dev/vda $data
for step in fio hosts paced names tiny slow secrets; do
	echo "recording: $step"
	record_$step
done
cp -r /tmp/runs/. "$out"
