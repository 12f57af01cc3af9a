# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Ask the kernel what modules have left behind. Debian's kernels have no kmemleak, but with
# slub_debug=U every live object has the stack that allocated it, in which a module that has gone
# shows as a bare address. So no other module may be loaded after mark_memory.

SLABS=/sys/kernel/debug/slab
PERCPU=/sys/kernel/tracing/instances/percpu

# Lets RCU, workqueues and reclaim free what they hold, and then counts without starting a process.
# Sets `pages`: kmalloc takes large blocks straight from the page allocator, so they count as slab
# but are in no cache. Sets `pids`: those of no task, kept by a reference that was never put.
settle_and_count()
{
	local tasks lines line field

	echo 2 >/proc/sys/vm/drop_caches
	sleep 2
	echo 1 >/proc/sys/vm/stat_refresh
	tasks=(/proc/[0-9]*/task/*)
	mapfile -t lines </proc/vmstat
	mapfile -t -O ${#lines[@]} lines </proc/slabinfo
	pages=0
	for line in "${lines[@]}"; do
		[[ $line = nr_slab_* || $line = *' : slabdata '[\ 0-9]* ]] || continue
		# shellcheck disable=SC2206 # a list of words
		field=($line)
		case ${field[0]} in
		nr_slab_*)	pages=$((pages + field[1])); continue ;;
		pid)		pids=$((field[1] - ${#tasks[@]})) ;;
		esac
		pages=$((pages - field[5] * field[14]))
	done
}

vmalloc_areas()
{
	awk '$3 ~ /^(0x|relay_)/ { print $1, $2, $3 }' /proc/vmallocinfo | sort
}

# Per-CPU memory has no list of its owners: follow what code at a module's address allocates.
watch_percpu()
{
	if [ ! -d $PERCPU ]; then
		mkdir $PERCPU
		echo 4096 >$PERCPU/buffer_size_kb
		echo global >$PERCPU/trace_clock
		echo nohash-ptr >$PERCPU/trace_options
		echo nocontext-info >$PERCPU/trace_options
		# Otherwise tracefs hooks sched_switch, and keeps a list that our unhooking allocates.
		echo norecord-cmd >$PERCPU/trace_options
		echo 'call_site >= 0xffffffffc0000000' >$PERCPU/events/percpu/percpu_alloc_percpu/filter
		echo 1 | tee $PERCPU/events/percpu/percpu_{alloc,free}_percpu/enable >/dev/null
	fi
	: >$PERCPU/trace
}

percpu_leaks()
{
	awk '$1 ~ /overrun|dropped/ && $NF { print "percpu: events were lost" }' $PERCPU/per_cpu/*/stats
	awk '{ match($0, /ptr=[^ ]+/); ptr = substr($0, RSTART, RLENGTH) }
		/percpu_free_percpu/ { delete live[ptr] }
		/call_site=0x/ { live[ptr] = $0 }
		END { for (ptr in live) print "percpu:", live[ptr] }' $PERCPU/trace
}

mark_memory()
{
	echo 1 >/proc/sys/kernel/kptr_restrict
	watch_percpu
	settle_and_count
	cut -d ' ' -f 1 /proc/modules | sort >/run/modules
	vmalloc_areas >/run/vmalloc
	marked_pages=$pages
	marked_pids=$pids
	marked_at=$SECONDS
}

# slab_leaks CACHE...: objects younger than the mark, with a vanished module in their stack.
slab_leaks()
{
	local hz files=("${@/%//alloc_traces}")

	hz=$(sed -n 's/^CONFIG_HZ=//p' /run/vm/kernel/config)
	(cd $SLABS && awk -v oldest=$(((SECONDS - marked_at + 1) * hz)) \
		-f "$SOAK/slab_leaks.awk" "${files[@]}")
}

# list_leaks [CACHE...]: a line for each.
list_leaks()
{
	local caches=("$@")

	[ $# -gt 0 ] || mapfile -t caches < <(ls $SLABS)
	settle_and_count
	cut -d ' ' -f 1 /proc/modules | sort | comm -3 /run/modules - | sed 's/^\s*/module: /'
	vmalloc_areas | comm -13 /run/vmalloc - | sed 's/^/vmalloc: /'
	pages=$((pages - marked_pages))
	[ $pages -le 0 ] || echo "large kmalloc: $pages pages"
	pids=$((pids - marked_pids))
	[ $pids -le 0 ] || echo "pid: $pids held for tasks that have gone"
	percpu_leaks
	slab_leaks "${caches[@]}"
	sed 's/^/hook: /' /sys/kernel/tracing/enabled_functions /sys/kernel/debug/kprobes/list
}
