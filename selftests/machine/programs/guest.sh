#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: guest.sh DIR MODULE READER TAR FILE_SYSTEM
#
# Records real programs on a slow disk into DIR: PostgreSQL alone, beside a backup and beside a
# harmless neighbour, RocksDB, and a cold `git status`. TAR is from prepare.sh.
set -euo pipefail
out=$1 module=$2
. selftests/analysis/stalls/disk.sh
cp "$3" /tmp/iotrace-reader
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)

# record NAME OPTIONS... -- COMMAND...
record()
{
	/tmp/iotrace-reader -o "/tmp/runs/$1" --no-logs "${@:2}" >/dev/null
	cp -r "/tmp/runs/$1" "$out/"
}

# in_cgroup NAME COMMAND...: in place of the shell that calls it.
in_cgroup()
{
	mkdir -p "/sys/fs/cgroup/$1"
	echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
	exec "${@:2}"
}

# beside NAME CGROUP SCRIPT [OPTION...]: records pgbench while the script runs in a loop.
beside()
{
	rm -f /tmp/stop
	in_cgroup "$2" sh -c "until [ -e /tmp/stop ]; do $3; done" &
	record "$1" "${@:4}" -- "${pgbench[@]}"
	touch /tmp/stop
	wait $!
	sync
}

insmod "$module"
slow_disk slow 768
make_file_system "$5" /dev/slow
mkdir /mnt/slow /tmp/runs
mount /dev/slow /mnt/slow
tar -xf "$4" -C /mnt/slow --no-same-owner
chown -R nobody /mnt/slow/db
# The first run brings git in from the host, and the index up to date.
git -C /mnt/slow/checkout status >/dev/null
umount /mnt/slow
mount /dev/slow /mnt/slow
record git -- git -C /mnt/slow/checkout status

pgbench=("$bin/pgbench" -n -N -M prepared -c 2 -t 150 -h /tmp -U bench postgres)
(in_cgroup database "${as_user[@]}" "$bin/pg_ctl" -sD /mnt/slow/db -o '-k /tmp' -l /tmp/log start)
"${pgbench[@]}" -t 2 >/dev/null
record postgres -a -- "${pgbench[@]}"
beside postgres_harmless neighbour 'cat /mnt/slow/checkout/1/aa >/dev/null; sleep 0.2' -a
backup='dd if=/dev/zero of=/mnt/slow/backup bs=1M count=16 conv=fsync,notrunc status=none'
beside postgres_backup backup "$backup" -a
beside postgres_backup_filtered backup "$backup" -a --cgroup /database
"${as_user[@]}" "$bin/pg_ctl" -sD /mnt/slow/db stop -m immediate

db_bench --version >/dev/null
record rocksdb -- db_bench --db=/mnt/slow/rocksdb --num=3000 --reads=150 --value_size=1000 \
	--benchmarks=fillrandom,compact,readrandom,fillsync --write_buffer_size=1048576 \
	--compression_type=none --use_direct_reads --cache_size=65536 2>/dev/null
