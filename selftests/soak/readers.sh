# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# One load cycle of iotrace.ko, with a recording in it. The host judges each: see soak_test.sh.

# What is traced, how the recording ends, and its options. The short soak gets the first few.
#   machine  everything; witness  the witnesses alone; disk  their disk alone; command  as COMMAND
#   flight  everything, in the flight recorder
PLANS=(
	"machine stop"
	"witness stall --comm witness -b 4K --attach kprobe"
	"machine kill --probes classic --all-files"
	"disk stall -d /dev/vde -b 8K"
	"flight stop --last 2M --trigger latency=1us --trigger error --stacks 1ms --stack-every 100"
	"machine stop --attach kprobe --all-files -b 64K --stack-every 20"
	"witness stop --cgroup /witnesses --probes classic -b 16K"
	"machine kill_early"
	"command wait --no-results"
	"machine stall -b 4K --all-files"
	"disk stop -d /dev/vde --probes classic --attach kprobe -b 4K"
	"machine kill --attach kprobe --sync 1"
	"witness stop --comm witness --cgroup /witnesses -l vfs,cache -b 32K"
	"machine stop --split 1 --no-logs -b 1M"
	"disk stop -d /dev/vde -l vfs,block"
	"machine kill_late -b 256K --stacks 100us"
	"command wait --probes classic -a"
)
WITNESSES=/sys/fs/cgroup/witnesses

prepare_readers()
{
	mkdir $WITNESSES
	# Held open throughout, so that the witnesses only read.
	exec {witnessed_file}</mnt/ext4/witnessed {witnessed_disk}</dev/vde
}

disk_reads()
{
	read -r requests _ </sys/block/vde/stat
}

# Sets calls and requests, as the kernel counted them.
call_witnesses()
{
	local before

	disk_reads
	before=$requests
	if [ "$1" = disk ]; then
		calls=$("$LOAD" witness 60 $WITNESSES direct <&"$witnessed_disk")
	else
		calls=$("$LOAD" witness 1000 $WITNESSES <&"$witnessed_file")
	fi
	disk_reads
	requests=$((requests - before))
}

# await_tracing PID FILE
await_tracing()
{
	until [[ $(<"$2") == *Tracing* ]]; do
		kill -0 "$1" 2>/dev/null || fail "the reader did not start: $(<"$2")"
		sleep 0.2
	done
}

# drive PID SCOPE ENDING
drive()
{
	if [ "$3" = kill_early ]; then
		sleep $((RANDOM % 2)).$((RANDOM % 10))
		kill -KILL "$1"
		return
	fi
	await_tracing "$1" /run/said
	[ "$3" != stall ] || kill -STOP "$1"
	call_witnesses "$2"
	[ "$2" != flight ] || kill -USR1 "$1"
	case $3 in
	stop)		kill -TERM "$1" ;;
	stall)		kill -CONT "$1"; kill -TERM "$1" ;;
	kill)		kill -KILL "$1" ;;
	kill_late)	kill -TERM "$1"; sleep 0.$((RANDOM % 10)); kill -KILL "$1" 2>/dev/null || : ;;
	esac
}

# load_cycle NUMBER: leaves the recording in $OUT/NUMBER, and a line in $OUT/runs.
load_cycle()
{
	local scope ending options reader status=0 calls=0 requests=0

	read -r scope ending options <<<"${PLANS[$1 % ${#PLANS[@]}]}"
	insmod "$IOTRACE_KO"
	: >/run/said
	# shellcheck disable=SC2086 # a list of words
	if [ "$scope" = command ]; then
		calls=$("$IOTRACE_READER" -o "$OUT/$1" $options 2>/run/said -- \
			"$LOAD" witness 1000 $WITNESSES <&"$witnessed_file") || status=$?
		rmmod iotrace
	else
		"$IOTRACE_READER" -o "$OUT/$1" $options 2>/run/said &
		reader=$!
		drive $reader "$scope" "$ending"
		# Unloading races with the reader's end, and must be refused until then.
		while kill -0 $reader && ! rmmod iotrace; do
			sleep 0.7
		done 2>/dev/null
		wait $reader 2>/dev/null || status=$?
		[ ! -d /sys/module/iotrace ] || rmmod iotrace
	fi
	echo "$(</run/said)" >"$OUT/$1.said"
	echo "$1 $scope $ending $status $calls $requests $options" >>"$OUT/runs"
}
