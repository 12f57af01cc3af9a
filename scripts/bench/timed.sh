# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2034 # tracers.sh shares the counts and settings
#
# Rows for the guest with four CPUs and a real clock.

readonly CLASSIC_VFS=(--probes classic -l vfs)
readonly HOLD_SECONDS=60

row_archive()
{
	local ios=20000

	work "Archive, for each random 4 KiB read or write, mq-deadline" bytes 18
	add_scsi_disk
	random_io $ios iotrace -l block -d "$DISK"
	result iotrace "$(cat "$OUTPUT"/IO_*/*.tar.gz | wc -c) / $ios"
	if with_peers; then
		random_io $ios blktrace "$DISK"
		result blktrace "$(cat "$OUTPUT"/trace.* | wc -c) / $ios"
		result "blktrace, gzipped" "$(cat "$OUTPUT"/trace.* | gzip | wc -c) / $ios"
	fi
	rmmod scsi_debug
}

median()
{
	printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

row_latency()
{
	local starts=() stops=() begin line

	mkfifo /tmp/messages
	while [ ${#starts[@]} -lt 5 ]; do
		begin=${EPOCHREALTIME/./}
		env --default-signal=INT "$READER" -o /tmp/latency 2>/tmp/messages &
		{
			while read -r line && [[ $line != Tracing* ]]; do :; done
			starts+=($((${EPOCHREALTIME/./} - begin)))
			sleep 1
			begin=${EPOCHREALTIME/./}
			kill -INT $!
			wait $! || die "iotrace failed: $(cat)"
			stops+=($((${EPOCHREALTIME/./} - begin)))
		} </tmp/messages
	done
	work "From start to 'Tracing', defaults" ms
	result iotrace "$(median "${starts[@]}") / 1000"
	work "From Ctrl-C to exit, defaults" ms
	result iotrace "$(median "${stops[@]}") / 1000"
}

# on_cpus COUNT MODE ARGUMENTS...: the workload on each CPU, with a file of its own.
on_cpus()
{
	local cpu

	for ((cpu = 0; cpu < $1; cpu++)); do
		taskset -c $cpu "$BENCH/workload" "$2" "$CACHED_FILE$cpu" "${@:3}" &
	done | awk -v expected="$1" '{ calls += $1; ns += $2 }
		END { if (NR != expected) exit 1; print calls, ns / NR }' >/tmp/totals
	read -r calls cost </tmp/totals
}

least()
{
	printf '%s\n' "$@" | sort -g | sed -n 1p
}

# By turns, and the best of each, since a host's speed drifts by more than a tracer costs.
row_cpus()
{
	local cpus bares costs bare

	work "Cached 4 KiB read on several CPUs at once, defaults" "ns added"
	for cpus in 1 2 4; do
		bares=() costs=()
		while [ ${#costs[@]} -lt 5 ]; do
			on_cpus $cpus cached 25000
			bares+=("$cost")
			start iotrace
			pause
			on_cpus $cpus cached 25000
			costs+=("$cost")
			stop
			expect_whole "$calls"
		done
		bare=$(least "${bares[@]}") cost=$(least "${costs[@]}")
		result "$cpus at once" "$cost - $bare" \
			"$(awk "BEGIN { printf \"%.2f\", $cost / $bare }") times the untraced read"
	done
}

# highest_rate LABEL TRACER [ARGUMENTS...]: flat out, then a third slower each time.
highest_rate()
{
	local pace=0 remark="flat out" try

	for try in {1..8}; do
		start "${@:2}"
		on_cpus 4 paced $HOLD_SECONDS $pace
		stop
		if [ "$lost" -eq 0 ] && [ "$seen" -ge "$calls" ]; then
			result "$1" "$calls / $HOLD_SECONDS" "$remark"
			return
		fi
		remark="lost events at $((calls / HOLD_SECONDS))"
		pace=$(((seen < calls ? seen : calls) * 2 / 3 / HOLD_SECONDS / 4 + 1))
	done
	result "$1" 0 "$remark"
}

row_rate()
{
	work "Cached reads held for a minute on four CPUs, none lost" "reads a second"
	highest_rate "iotrace --probes classic -l vfs" iotrace "${CLASSIC_VFS[@]}"
	highest_rate "iotrace, defaults" iotrace
	with_peers || return 0
	highest_rate "libbpf, fentry and ring buffer" libbpf fentry
	highest_rate "libbpf, kprobe and perf buffer" libbpf kprobe
	highest_rate "tracefs, binary pages" tracefs vfs
	highest_rate bpftrace bpftrace
}

row_fio()
{
	work "Four flat-out fio jobs on cached reads for a minute, defaults" "events lost" 0
	start iotrace
	fio --name=cached --filename="$CACHED_FILE" --rw=randread --bs=4k --invalidate=0 \
		--numjobs=4 --time_based --runtime=$HOLD_SECONDS --output=/dev/null
	stop
	[ "$seen" -gt 0 ] || die "iotrace saw nothing"
	result iotrace "$lost" "$seen recorded"
}

# Records the inputs of host.sh's row of this name: 100 files a process, 100 reads a file.
row_scale()
{
	local processes peak seconds=() peaks=() events=() i

	rm -rf "$BENCH/scale"
	for processes in 20 200; do
		mkdir -p "/mnt/spread$processes" "$BENCH/scale/$processes"
		start iotrace
		"$BENCH/workload" spread "/mnt/spread$processes" $processes 100 100 >/dev/null
		sleep 2
		peak=$(awk '/^VmHWM/ { print $2 }' "/proc/$reader_pid/status")
		stop
		expect_whole $((processes * 100 * 100))
		cp "$OUTPUT"/IO_*/*.tar.gz "$BENCH/scale/$processes/"
		seconds+=("$reader_ns / 1e9") peaks+=("$peak / 1024") events+=("$seen events")
	done
	work "Recording, at ten times the events, files and processes" "CPU seconds"
	for i in 0 1; do
		result "${events[i]}" "${seconds[i]}"
	done
	work "Recording, at ten times the events, files and processes" MiB
	for i in 0 1; do
		result "${events[i]}" "${peaks[i]}"
	done
}

# The input of host.sh's row of this name. Its times must be real, since even ones compress better.
row_pipeline()
{
	modprobe null_blk
	chcpu --disable 2,3 >/dev/null
	start iotrace --no-logs
	taskset -c 0 "$BENCH/workload" direct /dev/nullb0 25000 >/dev/null &
	taskset -c 1 "$BENCH/workload" direct /dev/nullb0 25000 >/dev/null
	wait $!
	stop
	expect_whole 50000
	chcpu --enable 2,3 >/dev/null
	rmmod null_blk
	cp "$OUTPUT"/IO_*/*.tar.gz "$BENCH/pipeline.tar.gz"
}
