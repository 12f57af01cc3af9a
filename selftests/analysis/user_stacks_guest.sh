#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: user_stacks_guest.sh DIR MODULE READER ROOT SECRET SQL PYTHON
# Records what user_stacks_test.sh looks at. Mostly only /mnt is traced, so few stacks are wanted.
#
# This guest's clock leaps while it waits for the host. So the recorder, its helper and the files
# that they read are all in memory, in a copy of ROOT.
set -euo pipefail
out=$1 secret=$5 sql=$6 python=$7

inside()
{
	chroot /tmp/root "$@"
}

# start NAME OPTIONS...
start()
{
	log=out/$1.log
	chroot /tmp/root /reader -o "/out/$1" --no-logs "${@:2}" 2>"$log" &
	recorder=$!
	until grep -qs ^Tracing "$log"; do
		kill -0 $recorder
		sleep 0.1
	done
}

stop()
{
	kill $recorder
	wait $recorder || { cat "$log"; false; }
}

pause()
{
	kill -STOP $recorder
	while grep -qv ') T ' /proc/$recorder/task/*/stat; do
		sleep 0.1
	done
}

# There is one CPU. With the unwinder always first to get it, only the rate can cause a skip. That
# takes a real-time class, since even an idle one gets a turn now and then.
storm()
{
	local pid

	for pid in $recorder $(pgrep -x iotrace-unwind); do
		chrt --fifo --all-tasks --pid 1 "$pid"
	done
	inside /tmp/subject storm /mnt/every "$1"
}

insmod "$2"
cp -a "$4" /tmp/root
cd /tmp/root
trap 'cp -r /tmp/root/out/. "$out"' EXIT
mkdir -p dev proc sys mnt out tmp/private tmp/stuck
for directory in /dev /proc /sys /usr/lib/python3.*; do
	mkdir -p ".$directory"
	mount --rbind "$directory" ".$directory"
done
modprobe brd rd_nr=2 rd_size=32768
modprobe dm-delay
dmsetup create --noudevsync slow <<TABLE
0 8192 linear /dev/ram0 0
8192 16384 delay /dev/ram0 8192 1500
TABLE
dmsetup create --noudevsync stuck --table '0 32768 linear /dev/ram0 32768'
dmsetup mknodes
mkfs.ext4 -qF /dev/ram1
mkfs.ext4 -qF /dev/mapper/stuck
mount /dev/ram1 mnt
mount /dev/mapper/stuck tmp/stuck
mkdir mnt/a
cp tmp/subject tmp/stuck
sync tmp/stuck/subject

inside /reader -o /out/flight --last 4 --trigger latency=1s --stacks 100ms -- \
	/tmp/subject rare /dev/mapper/slow 2>out/flight.log

start calls -d /mnt --stacks 0.01us
# Each of these has exited, and its file has changed, before the recorder can look.
pause
inside /tmp/subject every /mnt/every "$secret"
mkdir -p tmp/layers/{lower,upper,work}
cp tmp/subject tmp/layers/lower/contained
unshare --mount sh -c 'mount -t overlay none tmp/private \
	-o lowerdir=tmp/layers/lower,upperdir=tmp/layers/upper,workdir=tmp/layers/work &&
	chroot . /tmp/private/contained once /mnt/contained'
for name in replaced truncated; do
	cp tmp/subject tmp/$name
	inside /tmp/$name once /mnt/$name
done
rm tmp/replaced
mkfifo tmp/replaced
truncate -s 5000 tmp/truncated
kill -CONT $recorder
hostile=$'<img src=x>;\e[31m<!--<script>'
cp tmp/stripped "tmp/$hostile"
inside "/tmp/$hostile" once /mnt/hostile
for name in stripped linked misled bad_frames bad_sections; do
	inside /tmp/$name once /mnt/$name
done
inside /tmp/compat32
inside /usr/bin/sqlite3 /mnt/shop.db "$sql"
inside /usr/bin/python3 -S -c "$python" /mnt/python
inside /tmp/subject once /mnt/before
kill -USR1 $recorder
until [ "$(find out/calls -name 'IO_trace_analysis_*' -type d | wc -l)" = 2 ]; do
	sleep 0.1
done
helper=$(pgrep -x iotrace-unwind)
grep -E '^(Uid|CapEff|CapPrm|NoNewPrivs):' "/proc/$helper/status" >out/helper
kill -KILL "$helper"
inside /tmp/subject once /mnt/after
stop

start storm -d /mnt --stacks 0.01us
pause
inside /tmp/stuck/subject once /mnt/stuck
dd if=tmp/stuck/subject iflag=nocache count=0 status=none
dmsetup suspend --noudevsync --nolockfs stuck
kill -CONT $recorder
sleep 7
storm 30000
stop
dmsetup resume --noudevsync stuck

start named --comm subject --comm iotrace-unwind --stack-every 1
inside /tmp/subject once /mnt/named
sleep 1
stop

start sampled -d /mnt --stack-every 200
storm 20000
stop

# A recorder that dies with stacks waiting must leave no reference to their files.
start killed -d /mnt --stacks 0.01us
pause
inside /tmp/stuck/subject storm /mnt/every 1000
kill -KILL $recorder
wait $recorder 2>/dev/null || true
umount tmp/stuck mnt
rmmod iotrace
