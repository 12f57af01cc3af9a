# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the machine suffers during the soak. Each stress_* is one round, and fails if its data or
# its commands do. Disks: vda ext4, vdb XFS, vdc swap, vdd under dm-flakey, vde the witnesses'.

STRESSES=(fio churn contend storm memory hotplug devices errors cps)
CGROUPS=/sys/fs/cgroup
STRESSED=$CGROUPS/stressed
CPS=/sys/kernel/debug/cps

prepare_stress()
{
	# Loaded now, so that no module is later put where ours were: see leaks.sh.
	modprobe -a crc32c_generic ext4 xfs overlay loop dm-flakey null_blk configfs
	mount -t configfs none /sys/kernel/config
	mkdir /mnt/{ext4,xfs,loop,overlay}
	mount -t ext4 /dev/vda /mnt/ext4
	mount -t xfs /dev/vdb /mnt/xfs
	mkdir /mnt/xfs/churn /mnt/{ext4,xfs}/contend
	swapon /dev/vdc
	echo mq-deadline >/sys/block/vda/queue/scheduler
	dmsetup create flakey --table "0 $(</sys/block/vdd/size) flakey /dev/vdd 0 1 1"

	echo +cpu +memory >$CGROUPS/cgroup.subtree_control
	mkdir $STRESSED "${STRESSES[@]/#/$STRESSED/}"
	echo +cpu +memory >$STRESSED/cgroup.subtree_control
	# Unlike memory.max, this reclaims and never kills.
	echo 4M >$STRESSED/memory/memory.high
	# With all four emulated CPUs busy, a small host takes minutes to patch the kernel's code.
	echo 70000 100000 >$STRESSED/cpu.max
}

# run_fio OPTIONS...: every block carries a checksum and its own offset.
run_fio()
{
	fio --output-format=terse --output=/dev/null --thread --clocksource=clock_gettime \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --rw=randwrite --size=1M \
		--bsrange=4k-64k --randseed="$fio_seed" "$@" \
		--name=buffered --directory=/mnt/ext4 --fsync=16 \
		--name=aio --directory=/mnt/ext4 --ioengine=libaio --direct=1 --iodepth=8 \
		--name=uring --directory=/mnt/xfs --ioengine=io_uring --iodepth=8 \
		--name=mapped --directory=/mnt/xfs --ioengine=mmap
}

stress_fio()
{
	fio_seed=$RANDOM
	run_fio --rate_iops="$FIO_IOPS" --loops=$((rounds < 3 ? rounds + 1 : 12))
	echo $fio_seed >/run/fio-seed
}

stress_churn()
{
	"$LOAD" churn /mnt/ext4/churn
	"$LOAD" churn /mnt/xfs/churn
}

# The freeze stops the other stresses too, in whatever calls they are making.
stress_contend()
{
	"$LOAD" contend /mnt/ext4/contend
	"$LOAD" contend /mnt/xfs/contend &
	fsfreeze --freeze /mnt/xfs
	sleep 0.2
	fsfreeze --unfreeze /mnt/xfs
	wait $!
}

stress_storm()
{
	"$LOAD" storm
}

stress_memory()
{
	"$LOAD" hog 6
	echo 1 >/proc/sys/vm/compact_memory
}

# Keeps a stress to one round for each load cycle of iotrace.ko.
await_cycle()
{
	until [ -e /run/stop ] || [ -e "/run/cycle$rounds" ]; do
		sleep 0.5
	done
}

stress_hotplug()
{
	local online=/sys/devices/system/cpu/cpu$((1 + RANDOM % 3))/online

	sleep $((RANDOM % 4)).$((RANDOM % 10))
	echo 0 >$online
	sleep $((RANDOM % 4)).$((RANDOM % 10))
	echo 1 >$online
	await_cycle
}

# An overlay on a file system on dm on a loop device; then a disk that goes while it is read.
stress_devices()
{
	local loop=/dev/loop0 disk=/sys/kernel/config/nullb/passing

	losetup $loop /mnt/ext4/image
	dmsetup create passing --table "0 16384 linear $loop 0"
	mount -t ext4 /dev/dm-1 /mnt/loop
	mkdir -p /mnt/loop/{upper,work}
	mount -t overlay -o lowerdir=/mnt/ext4/lower,upperdir=/mnt/loop/upper,workdir=/mnt/loop/work \
		none /mnt/overlay
	echo more >>/mnt/overlay/file
	cmp -n 65536 /mnt/overlay/file /mnt/ext4/lower/file
	rm /mnt/overlay/file
	umount /mnt/overlay
	rm /mnt/loop/upper/file
	# The last close then takes the mount with it.
	{ umount -l /mnt/loop; } </mnt/loop/upper
	dmsetup remove --retry passing
	losetup -d $loop

	mkdir $disk
	echo 2 >$disk/irqmode
	echo 1 >$disk/power
	{
		dd bs=4k iflag=direct of=/dev/null status=none <&3 2>/dev/null &
		sleep 0.5
		rmdir $disk
		wait $! || :
	} 3</dev/passing
}

stress_errors()
{
	"$LOAD" errors /dev/dm-0
	sleep 1
}

cps_records()
{
	local name value

	records=0
	while read -r name value; do
		[[ $name != written && $name != lost ]] || records=$((records + value))
	done <$CPS/stats
}

# A load cycle of cps.ko. A flood of N is N + 1 calls, each with an entry and an exit.
stress_cps()
{
	local before flood run=/sys/module/cps_sample/parameters/run

	insmod "$CPS_KO" level=3 buffer_kb=$((4 << RANDOM % 6))
	insmod "$CPS_SAMPLE_KO"
	cps_records
	before=$records
	echo flood 499 >$run &
	flood=$!
	cat $CPS/trace >/dev/null &
	echo flood 499 >$run
	kill -KILL $! 2>/dev/null || :
	wait $! 2>/dev/null || :
	wait $flood
	cps_records
	assert_equal 2000 $((records - before))
	rmmod cps_sample cps
	await_cycle
}

# keep_up NAME: rounds until /run/stop exists, counted in /run/rounds/NAME.
keep_up()
{
	local rounds=0

	trap ': >/run/stop' EXIT
	# fio paces itself. The other two take locks that all else waits for.
	[[ $1 = fio || $1 = hotplug || $1 = cps ]] || echo 0 >$STRESSED/"$1"/cgroup.procs
	until [ -e /run/stop ]; do
		"stress_$1"
		rounds=$((rounds + 1))
		echo $rounds >>"/run/rounds/$1"
	done
}

# From the disks, with nothing cached.
verify_data()
{
	swapoff /dev/vdc
	dmsetup remove --retry flakey
	umount /mnt/ext4 /mnt/xfs
	mount -t ext4 /dev/vda /mnt/ext4
	mount -t xfs /dev/vdb /mnt/xfs
	fio_seed=$(</run/fio-seed)
	run_fio --verify_only
	umount /mnt/ext4 /mnt/xfs
}
