# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For a guest: disks that take 8 ms over each of two requests at a time.

modprobe configfs
modprobe null_blk nr_devices=0
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
echo '+io +memory' >/sys/fs/cgroup/cgroup.subtree_control

# slow_disk NAME MIB: makes /dev/NAME.
slow_disk()
{
	local config=/sys/kernel/config/nullb/$1 setting

	mkdir "$config"
	for setting in "size=$2" memory_backed=1 irqmode=2 completion_nsec=8000000 hw_queue_depth=2 \
		power=1; do
		echo "${setting#*=}" >"$config/${setting%=*}"
	done
	echo mq-deadline >"/sys/block/$1/queue/scheduler"
}

# make_file_system TYPE DEVICE: one that does no work of its own once it is mounted.
make_file_system()
{
	modprobe "$1"
	case $1 in
	ext4)	mkfs.ext4 -qF -b 4096 -E lazy_itable_init=0,lazy_journal_init=1 -N 8192 "$2" ;;
	*)	"mkfs.$1" -qf "$2" >/dev/null ;;
	esac
}
