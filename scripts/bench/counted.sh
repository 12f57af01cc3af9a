# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # tracers.sh sets the counts
#
# Rows for the guest whose nanoseconds are instructions. Readers are paused
# while the work runs, so the difference from a bare run is the kernel's part.

readonly CALLS=50000
readonly CLASSIC_VFS=(--probes classic -l vfs)
# shellcheck disable=SC2034 # for tracers.sh
BUFFER_MIB=64

# Each sets `cost`, the instructions of one call.
run_workload()
{
	local line

	line=$("$BENCH/workload" "$@" $CALLS)
	cost=${line#* }
}

cached_reads()
{
	run_workload cached "$CACHED_FILE"
}

direct_reads()
{
	run_workload direct /dev/nullb0
}

cached_stats()
{
	run_workload stat "$CACHED_FILE"
}

calls_without_io()
{
	run_workload no-io
}

# The priority keeps a thread that is woken from preempting, so that every turn is a sleep.
run_first()
{
	local line

	line=$(chrt --fifo 1 "$BENCH/workload" "$@" $((CALLS / 5)))
	cost=${line#* }
}

switches()
{
	run_first switch
}

# A loop device's worker does the read, so the CPU never idles and no instruction is hidden.
sleeping_reads()
{
	run_first direct "$loop"
}

# baseline WORKLOAD [EVENTS]: what `added` runs, and the events that it must cause.
baseline()
{
	workload=$1 expected=${2:-0}
	"$workload"
	"$workload"
	bare=$cost
}

# added LABEL TRACER [ARGUMENTS...]
added()
{
	start "${@:2}"
	pause
	"$workload"
	stop
	expect_whole "$expected"
	result "$1" "$cost - $bare" "${remark:-}"
}

row_classic()
{
	work "Cached 4 KiB read, --probes classic -l vfs" "instructions added" 200
	baseline cached_reads $CALLS
	remark="untraced: ${bare%.*}" added iotrace iotrace "${CLASSIC_VFS[@]}"
	added "iotrace --attach kprobe" iotrace "${CLASSIC_VFS[@]}" --attach kprobe
	with_peers || return 0
	added "libbpf, fentry and ring buffer" libbpf fentry
	added "libbpf, kprobe and perf buffer" libbpf kprobe
	added "tracefs, kprobe event" tracefs vfs
	added bpftrace bpftrace
}

row_full()
{
	work "Cached 4 KiB read, defaults" "instructions added" 500
	baseline cached_reads $CALLS
	added iotrace iotrace
	added "iotrace --no-results" iotrace --no-results
}

row_stacks()
{
	work "Cached 4 KiB read, too fast for its user stack to be taken" \
		"instructions added to the defaults" 15
	baseline cached_reads $CALLS
	added "" iotrace >/dev/null
	bare=$cost
	added "iotrace --stacks 10ms" iotrace --stacks 10ms
}

row_block()
{
	work "Direct 4 KiB read on null_blk, -l block" "instructions added" "0.6*blktrace"
	modprobe null_blk
	baseline direct_reads $CALLS
	remark="untraced: ${bare%.*}" added iotrace iotrace -l block
	if with_peers; then
		added blktrace blktrace /dev/nullb0
		added "tracefs, block events" tracefs block
	fi
	rmmod null_blk
}

rejected()
{
	added "iotrace $1" iotrace "$@"
	[ "$seen" -lt $((CALLS / 10)) ] || die "iotrace $* let $seen events through"
}

row_filtered()
{
	local bystander

	work "A read that a filter rejects, defaults" "instructions added" 220
	baseline cached_reads
	sleep infinity &
	bystander=$!
	rejected -p $bystander
	rejected --comm bystander
	rejected -d /dev/vdb
	kill $bystander
	wait $bystander || :
}

row_stat()
{
	work "Cached stat, defaults" "instructions added" 700
	baseline cached_stats
	remark="untraced: ${bare%.*}" added iotrace iotrace
	[ "$(jq .meta_calls "$OUTPUT"/IO_*/manifest.json)" -ge $CALLS ] || die "iotrace missed calls"
}

row_syscall()
{
	work "A system call that does no I/O, defaults" "instructions added" 80
	baseline calls_without_io
	added iotrace iotrace
}

# What the wait layer adds to the other layers, and what an off-CPU profiler adds to nothing.
wait_layer()
{
	local untraced

	baseline "$1"
	untraced=$bare
	start iotrace -l vfs,block,cache,meta
	pause
	"$workload"
	stop
	expect_whole 0
	bare=$cost
	remark="untraced: ${untraced%.*}; with the other layers: ${bare%.*}" added iotrace iotrace
	bare=$untraced expected=$2
	! with_peers || added "libbpf, off-CPU profiler" libbpf off_cpu
}

row_switch()
{
	work "A sleep and its switch outside any traced call, the wait layer" "instructions added" 100
	wait_layer switches 0
}

row_sleep()
{
	local loop

	work "A short sleep inside a traced call, the wait layer" "instructions added" 450
	modprobe loop
	head -c 4M /dev/zero >/tmp/looped
	loop=$(losetup --find --show /tmp/looped)
	wait_layer sleeping_reads $((CALLS / 5))
	losetup --detach "$loop"
}

row_idle()
{
	work "Cached 4 KiB read, module loaded, no reader" "instructions added" 0
	rmmod iotrace
	baseline cached_reads
	insmod "$MODULE"
	start iotrace
	stop
	cached_reads
	result iotrace "$cost - $bare"
}

deep_opens()
{
	local line

	line=$("$BENCH/workload" open "$deep" 50)
	cost=${line#* }
}

# An upper bound on the time with interrupts off, for a path of as many names as fit.
row_path()
{
	local deep

	work "The first open of a file 2,040 directories deep, -l vfs" "instructions added"
	deep=/mnt$(printf '/d%.0s' {1..2040})
	mkdir -p "$deep"
	baseline deep_opens 100
	added iotrace iotrace -l vfs
}

# Sets cost, for each of 64 bios. Pages that are dirtied in no order lie apart in memory.
scattered_writeback()
{
	local begin

	fio --name=scattered --filename=/tmp/real/scattered --size=64M --rw=randwrite --bs=4k \
		--overwrite=1 --output=/dev/null
	begin=$(busy_ns)
	sync /tmp/real/scattered
	cost=$((($(busy_ns) - begin) / 64))
}

# The same for a bio with as many vectors as one can have.
row_bio()
{
	work "Writeback of a bio of 256 scattered pages, -l block" "instructions added"
	mount_instant_disk
	baseline scattered_writeback 64
	added iotrace iotrace -l block
	remove_instant_disk
}

# Sets cost, for each of the 1,200 requests.
split_writeback()
{
	local begin

	dd if=/dev/zero of=/tmp/real/large bs=1M count=150 conv=notrunc status=none
	begin=$(busy_ns)
	sync /tmp/real/large
	cost=$((($(busy_ns) - begin) / 1200))
}

# Each split sends the rest of a bio through a cgroup's throttling again.
row_split()
{
	local cgroup=/sys/fs/cgroup/limited

	work "Writeback of 150 MiB in requests of 128 KiB, -l block" "instructions added to each"
	mount_instant_disk
	echo 128 >/sys/block/nullb0/queue/max_sectors_kb
	baseline split_writeback 1200
	remark="untraced: $bare" added iotrace iotrace -l block
	echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir $cgroup
	echo "$(</sys/block/nullb0/dev) wiops=100000000" >$cgroup/io.max
	echo $$ >$cgroup/cgroup.procs
	rm /tmp/real/large
	baseline split_writeback 1200
	remark="untraced: $bare" added "iotrace, under io.max" iotrace -l block
	echo $$ >/sys/fs/cgroup/cgroup.procs
	remove_instant_disk
}

# Sets idle_ns: what the reader spends on starting and stopping, once its program is cached.
measure_idle_reader()
{
	for _ in 1 2; do
		start "$@"
		pause
		stop
	done
	idle_ns=$reader_ns idle_seen=$seen
}

# reader_cost LABEL TRACER [ARGUMENTS...]
reader_cost()
{
	# Nearly all that the peer's buffer holds, since the cost of stopping varies by millions.
	local reads=$((CALLS * 14))

	measure_idle_reader "${@:2}"
	start "${@:2}"
	pause
	"$BENCH/workload" cached "$CACHED_FILE" $reads >/dev/null
	stop
	expect_whole $reads
	result "$1" "($reader_ns - $idle_ns) / ($seen - $idle_seen)"
}

row_reader()
{
	work "Reader, for each VFS line, --probes classic -l vfs" instructions 1000
	reader_cost "iotrace, log and archive" iotrace "${CLASSIC_VFS[@]}"
	! with_peers || reader_cost "libbpf and fprintf, log alone" libbpf fentry
}

# measure_whole CALLS WORKLOAD TARGET TRACER [ARGUMENTS...]: sets whole and halves.
measure_whole()
{
	local line kernel reader

	measure_idle_reader "${@:4}"
	start "${@:4}"
	pause
	line=$("$BENCH/workload" "$2" "$3" "$1")
	stop
	expect_whole "$1"
	kernel=$(calculate "${line#* } - $bare") reader=$(((reader_ns - idle_ns) / $1))
	whole="$kernel + $reader" halves="kernel ${kernel%.*}, reader $reader"
}

# whole_request TITLE SHARE TRACER [ARGUMENTS...]: beside what row_whole found for blktrace.
whole_request()
{
	work "Direct 4 KiB read on null_blk, kernel and reader, $1" instructions "$2*blktrace"
	measure_whole $((CALLS * 2)) direct /dev/nullb0 "${@:3}"
	result iotrace "$whole" "$halves"
	! with_peers || result blktrace "$peer_whole" "$peer_halves"
}

# whole_read LABEL TRACER [ARGUMENTS...]
whole_read()
{
	measure_whole $((CALLS * 8)) cached "$CACHED_FILE" "${@:2}"
	result "$1" "$whole" "$halves"
}

# blktrace pays in advance for a stretch of its output as large as its buffers, which a run that
# they hold would never leave. So its reader is counted while it runs, over eight such stretches.
measure_whole_blktrace()
{
	local calls=$((CALLS * 9)) kernel reader

	start blktrace /dev/nullb0
	pause
	direct_reads
	stop
	expect_whole $CALLS
	kernel=$(calculate "$cost - $bare")
	BUFFER_MIB=16 measure_idle_reader blktrace /dev/nullb0
	BUFFER_MIB=16 start blktrace /dev/nullb0
	"$BENCH/workload" direct /dev/nullb0 $calls >/dev/null
	stop
	expect_whole $calls
	reader=$(((reader_ns - idle_ns) / calls))
	peer_whole="$kernel + $reader" peer_halves="kernel ${kernel%.*}, reader $reader"
}

row_whole()
{
	local peer_whole peer_halves

	modprobe null_blk
	baseline direct_reads
	! with_peers || measure_whole_blktrace
	whole_request "-l block --no-logs" 0.7 iotrace -l block --no-logs
	whole_request --no-logs 1 iotrace --no-logs
	whole_request defaults 1.5 iotrace
	whole_request "--last and a trigger" 0.9 flight_recorder
	rmmod null_blk

	work "Cached 4 KiB read, kernel and reader, defaults" instructions 1200
	baseline cached_reads
	whole_read iotrace iotrace
	whole_read "iotrace --no-logs" iotrace --no-logs
	with_peers || return 0
	whole_read "libbpf, fentry and ring buffer" libbpf fentry
}

# Sets cost. The guest's clock leaps while it idles, so this takes no time.
idle_second()
{
	local begin

	sleep 2
	begin=$(busy_ns)
	sleep 30
	cost=$((($(busy_ns) - begin) / 30))
}

row_quiet()
{
	work "A second of an idle machine, defaults" "instructions added" 500000
	baseline idle_second
	start iotrace
	idle_second
	stop
	result iotrace "$cost - $bare"
}

# The input of host.sh's row of this name. Each I/O is seven events.
row_report()
{
	add_scsi_disk
	random_io 290000 blktrace "$DISK"
	rmmod scsi_debug
	rm -rf "$BENCH/blktrace"
	mkdir "$BENCH/blktrace"
	cp "$OUTPUT"/trace.* "$BENCH/blktrace/"
	echo "$seen" >"$BENCH/blktrace/events"
}

real_fio()
{
	fio --name=random --filename=random.dat --size=16M --io_size=80M --rw=randrw --bs=4k \
		--direct=1 --ioengine=libaio --iodepth=8 --output=/dev/null
}

real_sqlite3()
{
	rm -f shop.db
	sqlite3 shop.db <transactions.sql
}

real_tar()
{
	tar -cf files.tar files
	sync files.tar
	rm files.tar
}

real_compile()
{
	gcc -O2 -D_GNU_SOURCE -c -o workload.o "$ROOT/scripts/bench/workload.c"
}

# The time that all tasks have run. The clock itself leaps whenever the guest idles.
busy_ns()
{
	awk '$1 == "cpu0" { print $8 }' /proc/schedstat
}

# Sets cost.
run_real()
{
	local begin

	begin=$(busy_ns)
	"real_$1"
	cost=$(($(busy_ns) - begin))
}

mount_instant_disk()
{
	modprobe null_blk memory_backed=1 gb=1
	mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/nullb0
	mkdir -p /tmp/real
	mount /dev/nullb0 /tmp/real
}

remove_instant_disk()
{
	cd "$ROOT" && umount /tmp/real && rmmod null_blk
}

prepare_real_work()
{
	mount_instant_disk
	cd /tmp/real || return
	mkdir files
	head -c 32M /dev/zero | split -a 3 -b 16K - files/
	echo "CREATE TABLE orders (item TEXT);" >transactions.sql
	seq -f "INSERT INTO orders VALUES ('item %g');" 500 >>transactions.sql
	sync
}

row_real()
{
	local program

	prepare_real_work
	measure_idle_reader iotrace
	for program in fio sqlite3 tar compile; do
		work "Slowdown of $program, defaults" "% more instructions"
		run_real $program
		run_real $program
		bare=$cost
		start iotrace
		pause
		run_real $program
		stop
		expect_whole 100
		result "in the kernel" "100 * ($cost - $bare) / $bare" "$seen events"
		result "with the reader" "100 * ($cost - $bare + $reader_ns - $idle_ns) / $bare"
	done
	remove_instant_disk
}
