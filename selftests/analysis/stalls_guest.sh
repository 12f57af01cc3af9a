#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: stalls_guest.sh DIR MODULE READER PLANT each|together 'FILE_SYSTEM...' ['STALL...']
#
# Records the stalls of stalls/stalls.c on a slow disk, into DIR/FILE_SYSTEM/STALL or, together,
# into DIR/FILE_SYSTEM/all. Beside each recording is a .json of what the planting program knows.
# RECORD_OPTIONS in the environment replaces -a.
set -euo pipefail
out=$1 module=$2 mode=$5 file_systems=$6
export DISK=/dev/slow

# Nothing that is recorded may wait for the host.
cp "$3" /tmp/iotrace-reader
cp "$4" /tmp/plant
read -ra stalls <<<"${7:-$(/tmp/plant list | xargs)}"
read -ra options <<<"${RECORD_OPTIONS:--a}"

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

# record NAME STALL...: on a file system that was mounted just now, and so has nothing cached.
record()
{
	local name=$1
	shift

	mount "$DISK" /mnt/slow
	[[ " $* " != *" server "* ]] || bindfs /mnt/slow /mnt/fuse
	/tmp/iotrace-reader -o "/tmp/runs/$name" --no-logs "${options[@]}" -- \
		/tmp/plant run /mnt/slow "$@" >"$out/$name.json"
	if [[ " $* " = *" stuck "* ]]; then
		fsfreeze --unfreeze /mnt/slow
		while pgrep -x stuck -r D,R >/dev/null; do sleep 0.1; done
	fi
	if mountpoint -q /mnt/fuse; then
		umount /mnt/fuse
		while pgrep -x bindfs -r D,R,S >/dev/null; do sleep 0.1; done
	fi
	umount /mnt/slow
	cp -r "/tmp/runs/$name" "$out/$name"
}

insmod "$module"
modprobe -a configfs fuse
modprobe null_blk nr_devices=0
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
echo '+io +memory' >/sys/fs/cgroup/cgroup.subtree_control
echo 1 >/proc/sys/kernel/task_delayacct
mkdir /mnt/slow /mnt/fuse
slow_disk slow 512
slow_disk swap 16
mkswap -q /dev/swap
swapon /dev/swap

for file_system in $file_systems; do
	case $file_system in
	ext4)	mkfs.ext4 -qF -b 4096 -E lazy_itable_init=0,lazy_journal_init=1 -N 4096 "$DISK" ;;
	*)	"mkfs.$file_system" -qf "$DISK" >/dev/null ;;
	esac
	modprobe "$file_system"
	mount "$DISK" /mnt/slow
	/tmp/plant prepare /mnt/slow "${stalls[@]}"
	umount /mnt/slow
	mkdir -p "$out/$file_system" "/tmp/runs/$file_system"
	if [ "$mode" = together ]; then
		record "$file_system/all" "${stalls[@]}"
		continue
	fi
	for stall in "${stalls[@]}"; do
		record "$file_system/$stall" "$stall"
	done
done
