#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: stalls_guest.sh DIR MODULE READER PLANT each|together FILE_SYSTEMS [STALLS [OPTIONS]]
#
# Records the stalls of stalls/stalls.c on a slow disk, into DIR/FILE_SYSTEM/STALL or, together,
# into DIR/FILE_SYSTEM/all. Beside each recording is a .json of what the planting program knows.
# Lists are split at spaces. The default is all stalls, recorded with -a.
set -euo pipefail
out=$1 module=$2 mode=$5 file_systems=$6
export DISK=/dev/slow
. selftests/analysis/stalls/disk.sh

# Nothing that is recorded may wait for the host.
cp "$3" /tmp/iotrace-reader
cp "$4" /tmp/plant
read -ra stalls <<<"${7:-$(/tmp/plant list | xargs)}"
read -ra options <<<"${8:--a}"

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
modprobe fuse
echo 1 >/proc/sys/kernel/task_delayacct
mkdir /mnt/slow /mnt/fuse
slow_disk slow 512
slow_disk swap 16
mkswap -q /dev/swap
swapon /dev/swap

for file_system in $file_systems; do
	make_file_system "$file_system" "$DISK"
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
