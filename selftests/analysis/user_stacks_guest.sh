#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: user_stacks_guest.sh DIR MODULE READER PROGRAMS SECRET SQL PYTHON
# Records what user_stacks_test.sh looks at. Only calls on /mnt are traced, so few stacks are wanted.
set -euo pipefail
out=$1 reader=$3 programs=$4 secret=$5 sql=$6 python=$7

# start NAME OPTIONS...
start()
{
	log=$out/$1.log
	"$reader" -o "$out/$1" --no-logs "${@:2}" 2>"$log" &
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

insmod "$2"
modprobe dm-delay
dmsetup create --noudevsync slow <<TABLE
0 8192 linear /dev/vda 0
8192 16384 delay /dev/vda 8192 1500
TABLE
dmsetup create --noudevsync stuck --table '0 32768 linear /dev/vda 32768'
dmsetup mknodes
mkfs.ext4 -qF /dev/vdb
mkfs.ext4 -qF /dev/mapper/stuck
mount /dev/vdb /mnt
mkdir /mnt/a /tmp/private /tmp/stuck
mount /dev/mapper/stuck /tmp/stuck
cp "$programs"/* /tmp
cp /tmp/subject /tmp/stuck
sync

"$reader" -o "$out/flight" --last 4 --trigger latency=1s --after 1 --stacks 100ms -- \
	sh -c '/tmp/subject rare /dev/mapper/slow; sleep 2' 2>"$out/flight.log"

start calls -d /mnt --stacks 0.01us
# Each of these has exited, and its file has changed, before the recorder can look.
pause
/tmp/subject every /mnt/every "$secret"
unshare --mount sh -c 'mount -t tmpfs none /tmp/private && cp /tmp/subject /tmp/private/contained &&
	/tmp/private/contained once /mnt/contained'
for name in replaced truncated; do
	cp /tmp/subject /tmp/$name
	/tmp/$name once /mnt/$name
done
rm /tmp/replaced
mkfifo /tmp/replaced
truncate -s 5000 /tmp/truncated
kill -CONT $recorder
for name in stripped linked misled bad_frames bad_sections; do
	/tmp/$name once /mnt/$name
done
/tmp/compat32
sqlite3 /mnt/shop.db "$sql"
/usr/bin/python3 -S -c "$python" /mnt/python
hostile=$'/tmp/<img src=x>;\e[31m<!--<script>'
cp /tmp/stripped "$hostile"
"$hostile" once /mnt/hostile
/tmp/subject once /mnt/before
helper=$(pgrep -x iotrace-unwind)
grep -E '^(Uid|CapEff|CapPrm|NoNewPrivs):' "/proc/$helper/status" >"$out/helper"
kill -USR1 $recorder
until [ "$(find "$out/calls" -name 'IO_trace_analysis_*' -type d | wc -l)" = 2 ]; do
	sleep 0.1
done
kill -KILL "$helper"
/tmp/subject once /mnt/after
stop

start storm -d /mnt --stacks 0.01us
pause
/tmp/stuck/subject once /mnt/stuck
dd if=/tmp/stuck/subject iflag=nocache count=0 status=none
dmsetup suspend --noudevsync --nolockfs stuck
kill -CONT $recorder
sleep 7
/tmp/subject storm /mnt/every 30000
stop
dmsetup resume --noudevsync stuck

"$reader" -o "$out/sampled" --no-logs -d /mnt --stack-every 200 -- /tmp/subject storm /mnt/every 20000 \
	2>"$out/sampled.log"
# No reference to a program's file may be left.
umount /tmp/stuck /mnt
rmmod iotrace
