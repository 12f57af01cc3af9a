#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest of stacks_test.sh: runs the script that stacks/plan.py wrote for each seed.
set -euo pipefail
out=$1 module=$2 reader=$3
CGROUP=/sys/fs/cgroup/stacks
. selftests/analysis/stacks/layers.sh

# tune DISK KIB SCHEDULER
tune()
{
	echo "$2" >"/sys/block/$1/queue/max_sectors_kb"
	echo "$3" >"/sys/block/$1/queue/scheduler"
}

# limit DEVICE LIMITS
limit()
{
	echo "$(<"/sys/block/${1##*/}/dev") $2" >$CGROUP/io.max
}

# as NAME OPERAND...: dd, under that name.
as()
{
	echo 0 >$CGROUP/cgroup.procs
	exec "/tmp/$1" status=none "${@:2}"
}

finish()
{
	local job

	for job in "${jobs[@]}"; do
		wait "$job"
	done
	jobs=()
}

# Each sync takes the data through one more image. Then nothing is left in any cache.
settle()
{
	for _ in "" "${loops[@]}"; do
		sync
	done
	echo 1 >/proc/sys/vm/drop_caches
}

record()
{
	local recorder

	grep -o '^as [^ ]*' run.sh | while read -r _ name; do ln -s /bin/dd "/tmp/$name"; done
	settle
	"$reader" -o trace --no-logs -b 32M "$@" 2>/tmp/errors &
	recorder=$!
	until grep -qs Tracing /tmp/errors; do
		kill -0 $recorder
		sleep 0.1
	done
	work
	kill -INT $recorder
	wait $recorder || { cat /tmp/errors; return 1; }
	rm /tmp/errors
}

insmod "$module"
modprobe loop
echo '+io +memory' >/sys/fs/cgroup/cgroup.subtree_control
mkdir $CGROUP
for script in "$out"/*/run.sh; do
	loops=() jobs=()
	# shellcheck disable=SC1090
	. "$script"
done
