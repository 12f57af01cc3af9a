# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One way to start, pause and stop each tracer. For a tracer T, start_T begins
# it, and count_T sets `seen` and `lost` once it has stopped.
#
# Output goes under OUTPUT. BUFFER_MIB is the buffer per CPU; where it is empty,
# iotrace takes its default and the peers PEER_BUFFER_MIB.

readonly TRACEFS=/sys/kernel/tracing
# On four CPUs, as much as iotrace's backlog.
readonly PEER_BUFFER_MIB=64

# Until the command succeeds, or the tracer dies.
await()
{
	until "$@"; do
		kill -0 "$reader_pid" 2>/dev/null || die "$tracer died: $(cat "$OUTPUT/stderr")"
		sleep 0.1
	done
}

# A background job would ignore SIGINT. A peer gets the priority that iotrace gives its drain.
launch()
{
	local priority=-20

	[ "$1" != "$READER" ] || priority=0
	nice -n $priority env --default-signal=INT "$@" >"$OUTPUT/stdout" 2>"$OUTPUT/stderr" &
	reader_pid=$!
}

await_tracing()
{
	await grep -qs ^Tracing "$OUTPUT/stderr" "$OUTPUT/stdout"
}

peer_buffer_mib()
{
	echo "${BUFFER_MIB:-$PEER_BUFFER_MIB}"
}

start_iotrace()
{
	launch "$READER" -o "$OUTPUT" ${BUFFER_MIB:+-b "${BUFFER_MIB}M"} "$@"
	await_tracing
}

count_iotrace()
{
	read -r seen lost < <(jq -r '"\(.events.total) \(.lost.total)"' "$OUTPUT"/IO_*/manifest.json)
}

start_flight_recorder()
{
	start_iotrace --last 10s --trigger latency=1s
}

count_flight_recorder()
{
	seen=$(sed -n 's/.*Saw \([0-9,]*\) events.*/\1/p' "$OUTPUT/stderr" | tr -d ,)
	lost=$(grep -c 'not whole' "$OUTPUT/stderr" || :)
}

start_libbpf()
{
	launch "$BENCH/peer" "$BENCH/peer.bpf.o" "$1" "$(peer_buffer_mib)"
	await_tracing
}

count_libbpf()
{
	read -r seen lost < <(tail -n 1 "$OUTPUT/stderr")
}

start_bpftrace()
{
	launch BPFTRACE_STRLEN=32 BPFTRACE_PERF_RB_PAGES=$(($(peer_buffer_mib) * 256)) \
		bpftrace -B full "$ROOT/scripts/bench/peer.bt"
	await bpftrace_is_polling
}

# Its output is buffered, so it cannot tell us.
bpftrace_is_polling()
{
	grep -qs epoll "/proc/$reader_pid/stack" "/proc/$reader_pid/wchan"
}

count_bpftrace()
{
	seen=$(grep -c ' READ ' "$OUTPUT/stdout")
	lost=$(awk '/^Lost [0-9]+ events/ { n += $2 } END { print n + 0 }' "$OUTPUT"/std{out,err})
}

# start_tracefs vfs|block
start_tracefs()
{
	local event events=(block/block_{bio_queue,getrq,rq_insert,rq_issue,rq_complete})

	if [ "$1" = vfs ]; then
		echo 'p:bench/read vfs_read file->f_path.dentry->d_name.name:string' \
			'file->f_inode->i_ino count file->f_flags' >$TRACEFS/kprobe_events
		events=(bench/read)
	fi
	mkdir $TRACEFS/instances/bench
	echo $(($(peer_buffer_mib) * 1024)) >$TRACEFS/instances/bench/buffer_size_kb
	launch "$ROOT/scripts/bench/tracefs-reader.sh" $TRACEFS/instances/bench "$OUTPUT"
	await_tracing
	# Or each read of the buffer would put another event in it.
	echo 1 >$TRACEFS/instances/bench/options/event-fork
	echo "$reader_pid" >$TRACEFS/instances/bench/set_event_notrace_pid
	for event in "${events[@]}"; do
		echo 1 >"$TRACEFS/instances/bench/events/$event/enable"
	done
}

count_tracefs()
{
	read -r seen lost < <(awk -F ': ' '/^(entries|read events)/ { seen += $2 }
		/overrun|dropped/ { lost += $2 } END { print seen, lost }' \
		$TRACEFS/instances/bench/per_cpu/*/stats)
	rmdir $TRACEFS/instances/bench
	: >$TRACEFS/kprobe_events
}

# start_blktrace DEVICE
start_blktrace()
{
	launch blktrace -d "$1" -D "$OUTPUT" -o trace -b 1024 -n "$(peer_buffer_mib)"
	await blktrace_is_polling
}

# It says nothing, and its threads poll only once the trace has begun.
blktrace_is_polling()
{
	grep -qs poll "/proc/$reader_pid"/task/*/wchan
}

count_blktrace()
{
	read -r seen lost < <(awk '/Total:/ { print $2, $5 + 0 }' "$OUTPUT/stdout")
}

# start TRACER [ARGUMENTS...]
start()
{
	tracer=$1
	rm -rf "$OUTPUT"
	mkdir -p "$OUTPUT"
	"start_$1" "${@:2}"
}

has_no_live_child()
{
	local child

	for child in $(<"/proc/$reader_pid/task/$reader_pid/children"); do
		grep -qs '^State:.Z' "/proc/$child/status" || return
	done
}

# A child that went on reading would have its work counted as the kernel's.
pause()
{
	kill -STOP "$reader_pid"
	await grep -qs '^State:.T' "/proc/$reader_pid/status"
	await has_no_live_child
}

# Sets children_ns: the CPU time of all the children that have ended.
read_children_time()
{
	local user system

	times >/tmp/times
	{ read -r _; read -r user system; } </tmp/times
	children_ns=$(($(to_ns "$user") + $(to_ns "$system")))
}

# From the 1m2.345s that `times` prints.
to_ns()
{
	local seconds=${1#*m}

	echo $(((${1%m*} * 60000 + 10#${seconds//[.s]/}) * 1000000))
}

# Sets seen, lost, and reader_ns: the CPU time of the reader's whole life.
# shellcheck disable=SC2034 # for the caller
stop()
{
	local status=0 before

	read_children_time
	before=$children_ns
	kill -INT "$reader_pid"
	kill -CONT "$reader_pid"
	wait "$reader_pid" || status=$?
	read_children_time
	reader_ns=$((children_ns - before))

	# 3 is iotrace's status for lost events.
	[[ $status == [03] ]] || die "$tracer failed with status $status: $(cat "$OUTPUT/stderr")"
	seen='' lost=''
	"count_$tracer"
	[[ "$seen $lost" =~ ^[0-9]+\ [0-9]+$ ]] || die "cannot tell what $tracer saw and lost"
}

# expect_whole EVENTS: a figure means nothing if the tracer skipped some of the work.
expect_whole()
{
	[ "$lost" -eq 0 ] || die "$tracer lost $lost events"
	[ "$seen" -ge "$1" ] || die "$tracer saw $seen events, and should have seen $1"
}
