# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Traced random I/O on a disk that has a scheduler and costs no memory.

readonly DISK=/dev/sda

# btt misreads null_blk, so this is a SCSI disk: the guest's only one.
add_scsi_disk()
{
	modprobe sd_mod
	modprobe scsi_debug dev_size_mb=4096 fake_rw=1 delay=0
	timeout 60 sh -c "until [ -b $DISK ]; do sleep 0.5; done" || die "$DISK did not appear"
	echo mq-deadline >"/sys/block/${DISK##*/}/queue/scheduler"
	sleep 1
}

# random_io COUNT TRACER [ARGUMENTS...]: on one CPU, with the reader paused.
random_io()
{
	BUFFER_MIB=128 start "${@:2}"
	pause
	fio --name=random --filename=$DISK --number_ios="$1" --rw=randrw --bs=4k --direct=1 \
		--ioengine=libaio --iodepth=8 --cpus_allowed=0 --output=/dev/null
	stop
	expect_whole "$1"
}
