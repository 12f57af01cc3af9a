#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest of findings_test.sh: a workload for each finding, and a healthy one. The guest's
# clock counts instructions, so its times do not depend on how busy the host is.
set -euo pipefail
out=$1 module=$2 reader=$3
cd /tmp

# disk NAME MILLISECONDS DEPTH SCHEDULER [SETTING=VALUE...]: a null_blk disk, /dev/NAME.
disk()
{
	local config=/sys/kernel/config/nullb/$1 setting

	mkdir "$config"
	for setting in size=256 irqmode=$(($2 ? 2 : 0)) completion_nsec=$(($2 * 1000000)) \
		"hw_queue_depth=$3" "${@:5}" power=1; do
		echo "${setting#*=}" >"$config/${setting%=*}"
	done
	echo "$4" >"/sys/block/$1/queue/scheduler"
}

# job NAME SETTING...: random direct reads of the disk of that name, after the jobs before it.
# fio leaves its pid in NAME.prerun.txt.
# shellcheck disable=SC2016 # for fio's shell
job()
{
	local file=filename=/dev/$1

	# A second file name would add to the first, and not replace it.
	[[ $* != *filename=* ]] || file=
	printf '%s\n' "[$1]" stonewall 'exec_prerun=echo $PPID' "$file" direct=1 \
		rw=randread bs=4k ioengine=libaio "${@:2}"
}

# record NAME OPTIONS... -- COMMAND...
record()
{
	"$reader" -o "$1" --no-logs "${@:2}"
}

run_jobs()
{
	local name=$1
	shift

	cat >"$name.fio"
	record "$name" "$@" -- ./fio --output-format=json --output="$name.out" "$name.fio"
	sed -n '/^{/,$p' "$name.out" >"$out/$name.json"
}

# The clock leaps while the guest waits for the host, so no page of a workload may come from there.
cp "$reader" "$(command -v fio)" .
reader=/tmp/${reader##*/}
ldd fio | awk '/lib(c|m|aio)\.so/ { print $3 }' | xargs cat >/dev/null

insmod "$module"
modprobe -a dm_delay configfs
modprobe null_blk nr_devices=0
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config

disk slow 40 64 none
disk crowded 40 64 none
disk bound 12 64 none
disk slots 10 1 none
disk queue 10 1 mq-deadline
echo 64 >/sys/block/queue/queue/nr_requests
echo 2 >/sys/block/queue/queue/nomerges
disk plug 0 64 mq-deadline
disk idle 0 64 none
disk base 0 64 none
disk healthy 0 64 none irqmode=2 completion_nsec=100000
disk ext4 0 64 none memory_backed=1
dmsetup create --noudevsync delayed --table '0 65536 delay /dev/base 0 40'
dmsetup create --noudevsync broken --table '0 65536 error'
ln -s dm-0 /dev/delayed
ln -s dm-1 /dev/broken

{
	job slow number_ios=22
	job crowded number_ios=96 iodepth=16
	job bound number_ios=70
	job slots number_ios=60 iodepth=8
	job queue number_ios=64 iodepth=16
	job plug rw=write bs=512 io_size=4M iodepth=1024 iodepth_batch=1024 \
		iodepth_batch_complete_min=1024
	job idle number_ios=22 thinktime=60ms ioengine=psync
	job delayed number_ios=32 iodepth=4
	job broken size=12k continue_on_error=all ioengine=psync
} | run_jobs disks

mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 /dev/ext4
mount /dev/ext4 /mnt
hostile=$'<img src=x onerror=alert(1)>"\'&amp;\e[31m\n\xff\xd0\xaf'
mkdir '/mnt/<'
head -c 8M /dev/zero | tee /mnt/big /mnt/hot >"/mnt/</script>$hostile"
head -c 12M /dev/zero | split -d -b 64K - /mnt/small -a 3
umount /mnt
mount /dev/ext4 /mnt

{
	job healthy number_ios=4000 ioengine=psync
	job copy filename=/mnt/copy direct=0 ioengine=psync rw=write bs=64k size=4M end_fsync=1
	job scan filename=/mnt/big direct=0 ioengine=psync rw=read bs=64k fadvise_hint=0
	job lookup filename=/mnt/big ioengine=psync io_size=12M
	job hot filename=/mnt/hot direct=0 ioengine=psync random_distribution=zipf:0.8 io_size=20M
} | run_jobs healthy -d /dev/healthy -d /mnt

# The first page of each of 192 cold files.
record readahead -d /mnt -- head -q -c 4096 /mnt/small* >/dev/null

# Commits of 100 bytes each, to a disk that takes 5 ms for a write.
umount /mnt
dmsetup create --noudevsync sluggish --table '0 524288 delay /dev/ext4 0 0 /dev/ext4 0 5'
mount /dev/dm-2 /mnt
job commit filename=/mnt/wal direct=0 ioengine=psync rw=write bs=100 size=8000 fsync=1 \
	fallocate=none create_on_open=1 clocksource=clock_gettime | run_jobs fsync -d /mnt

cp /bin/dd '/tmp/<b>dd&'
record names -d /mnt -- '/tmp/<b>dd&' "if=/mnt/</script>$hostile" of=/dev/null bs=64k status=none

# The recorder is stopped while its small buffers overflow.
status=0
# shellcheck disable=SC2016 # for the inner shell
record lossy -b 16K -d /mnt -- sh -c 'kill -STOP $PPID
	dd if=/mnt/big of=/dev/null bs=512 status=none; kill -CONT $PPID' || status=$?
[ $status -eq 3 ]

# More files with unused readahead than the join may remember.
record forgetful --join-limit 64 -d /mnt -- head -q -c 4096 /mnt/small* >/dev/null

echo block_plug >/sys/module/iotrace/parameters/fail_hook
status=0
record hookless -d /mnt -- true || status=$?
[ $status -eq 3 ]

cp -r disks healthy readahead fsync names lossy forgetful hookless ./*.prerun.txt "$out"
