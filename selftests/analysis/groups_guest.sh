#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest of groups_test.sh.
set -euo pipefail
out=$1 module=$2 reader=$3

record()
{
	"$reader" -o "$out/$1" --no-logs "${@:2}"
}

# The leader does no I/O while it is recorded.
start_threads()
{
	mkfifo /tmp/ready /tmp/go
	python3 -S -c '
import _thread, os, time
def work(number, done):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(f"worker-{number}")
    go.acquire(); go.release()
    with open(f"thread.{number}", "wb", 0) as file:
        file.write(bytes(1 << 20))
    done.release()
def wait_for_word():
    open("/tmp/ready", "w").close()
    open("/tmp/go").close()
    go.release()
with open("/proc/self/comm", "w") as comm:
    comm.write("server")
go, *locks = (_thread.allocate_lock() for _ in range(17))
for lock in go, *locks:
    lock.acquire()
for number, lock in enumerate(locks):
    _thread.start_new_thread(work, (number, lock))
_thread.start_new_thread(wait_for_word, ())
for lock in locks:
    lock.acquire()
os._exit(0)' &
	: </tmp/ready
}

work()
{
	: >/tmp/go
	dd if=/dev/zero of=x.tmp bs=1M count=4 status=none
	mv x.tmp x.final
	cat x.final >/dev/null
	echo old >app.log
	mv app.log app.log.1
	echo newer >app.log
	xfs_io -f -c 'copy_range /mnt/xfs/big' /mnt/xfs/clone
	xfs_io -f -c 'copy_range /mnt/ext4/big' /mnt/ext4/copy
	xfs_io -f -c 'truncate 8m' -c 'mmap -w 0 8m' -c 'mwrite 0 8m' /mnt/xfs/mapped
	tar xf /tmp/small.tar
	while [ -e "/proc/$1/fd/0" ]; do sleep 0.1; done
	sync
}

# A few direct reads, beside many more by someone else.
beside_a_backup()
{
	local backup

	/tmp/backup if=/dev/slow of=/dev/null bs=64k count=100 iflag=direct status=none &
	backup=$!
	echo $BASHPID >/sys/fs/cgroup/db/cgroup.procs
	/tmp/database if=/dev/slow of=/dev/null bs=4k count=20 iflag=direct status=none
	wait $backup
}

insmod "$module"
modprobe null_blk nr_devices=0
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
mkdir /sys/fs/cgroup/db /sys/kernel/config/nullb/slow /mnt/{ext4,xfs} /tmp/small
for setting in size=64 irqmode=2 completion_nsec=25000000 hw_queue_depth=1 power=1; do
	echo "${setting#*=}" >"/sys/kernel/config/nullb/slow/${setting%=*}"
done
cp "$(command -v dd)" /tmp/backup
cp /tmp/backup /tmp/database
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=1 -N 1024 /dev/vda
mkfs.xfs -q /dev/vdb
mount /dev/vda /mnt/ext4
mount /dev/vdb /mnt/xfs
cd /mnt/ext4
head -c 2M /dev/zero | tee big >/mnt/xfs/big
for number in {1..300}; do
	echo "$number" >"/tmp/small/$number"
done
tar cf /tmp/small.tar -C /tmp small
sync
export -f work beside_a_backup

sqlite3 :memory: "CREATE TABLE t (a)"
start_threads
record all -a -- bash -c "work $!; beside_a_backup"
record chmods -a -- bash -c 'chmod 600 small/{1..300} small/{1..300}; sync'
record filtered --cgroup /db -d /dev/slow -a -- bash -c beside_a_backup
record no-results --no-results -- dd if=big of=/dev/null bs=64M count=1 status=none
for run in single batched; do
	{
		[ $run != batched ] || echo 'BEGIN;'
		echo 'CREATE TABLE t (a);'
		printf 'INSERT INTO t VALUES (%d);\n' {1..20}
		[ $run != batched ] || echo 'COMMIT;'
	} >/tmp/script
	record $run -- sqlite3 $run.db '.read /tmp/script'
done
