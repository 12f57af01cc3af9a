#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: power_cut_guest.sh cut|recover OUT MODULE READER
set -eu
out=$2 module=$3 reader=$4

if [ "$1" = recover ]; then
	mount -t ext4 /dev/vda /mnt
	cp -r /mnt/result "$out"
	exit
fi

# No commit and no writeback comes by itself before the cut.
mount -t ext4 -o commit=300 /dev/vda /mnt
insmod "$module"
echo x >/tmp/data
mkfifo /tmp/never
"$reader" -o /mnt/result -l vfs -p $$ --sync 1 2>/tmp/said &
until grep -qs ^Tracing /tmp/said; do
	kill -0 $!
	sleep 0.1
done

# Hundredths of a second since the start, taken after each opening of the file. A round counts for
# at most 20: any more is the host's stalling of the guest.
times=(0)
read -r now _ </proc/uptime
until [ "${times[-1]}" -ge 390 ]; do
	read -rt 0.05 <>/tmp/never || :
	: </tmp/data
	before=$now
	read -r now _ </proc/uptime
	took=$((10#${now/./} - 10#${before/./}))
	times+=($((times[-1] + (took < 20 ? took : 20))))
done
echo "${times[*]:1}" >"$out/times"
# Resets the machine at once, with no sync.
echo b >/proc/sysrq-trigger
