#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The running kernel's own null_blk and fat, injected and built by
# selftests/cps/build-drivers.sh, at work together.
. selftests/tap.sh
. selftests/cps/trace.sh

DRIVERS=$IOTRACE_BUILD/cps-drivers

unload()
{
	local module

	! mountpoint -q /mnt || umount /mnt
	for module in vfat fat null_blk cps; do
		[ ! -d /sys/module/$module ] || rmmod $module
	done
}

# This time the runtime is the one that the drivers' own build made.
work()
{
	unload
	modprobe -a configfs nls_cp437 nls_ascii
	insmod "$(find "$DRIVERS" -name cps.ko)" level=3 buffer_kb=8192
	insmod "$DRIVERS/drivers/block/null_blk/null_blk.ko" memory_backed=1 gb=1 irqmode=2
	insmod "$DRIVERS/fs/fat/fat.ko"
	insmod "$DRIVERS/fs/fat/vfat.ko"

	mkfs.vfat -F 16 /dev/nullb0 16384
	head -c 100K /dev/urandom >"$TMP/data"
	mount -t vfat /dev/nullb0 /mnt
	mkdir /mnt/directory
	cp "$TMP/data" "/mnt/directory/a long name"
	umount /mnt
	mount -t vfat /dev/nullb0 /mnt
	cmp "$TMP/data" "/mnt/directory/a long name"
	umount /mnt
	fsck.vfat -n /dev/nullb0
	rmmod vfat fat null_blk
	cat "$CPS/trace" >"$TMP/trace"
}

trace_is_whole()
{
	local timers=irq

	[[ $(uname -v) != *PREEMPT_RT* ]] || timers=softirq
	assert_equal "$(counter entries) 0" "$(check_nesting "$TMP/trace")"
	# The mode is 0755, to which newer kernels add S_IFDIR.
	assert_match ' task +\| namei_vfat.c->vfat_mkdir\(.*dir=#\w+, dentry=#\w+, mode=(493|16877)\)' \
		"$TMP/trace"
	assert_match " $timers"' +\| main.c->null_cmd_timer_expired\(timer=#' "$TMP/trace"
	assert_no_address "$TMP/trace"
}

profile_matches_sites()
{
	cps/cps_tracer --profile "$TMP/trace" >"$TMP/profile"
	diff <(awk 'NR > 1 { print $4, $1 }' "$TMP/profile" | sort) \
		<(awk 'NR > 1 && $3 { calls[$1] += $3 } END { for (f in calls) print f, calls[f] }' \
			"$CPS/sites" | sort)
}

# A copy, since the checkout is read-only here.
inject_as_typed()
{
	mkdir -p "$TMP/checkout/cps/lightnvm"
	cp -a cps/{Kbuild,Makefile,cps-tracer.h,cps_tracer,injector,kbuild,runtime,tools} \
		"$TMP/checkout/cps"
	cp -a "$IOTRACE_BUILD"/../cps-lightnvm/. "$TMP/checkout/cps/lightnvm"
	cd "$TMP/checkout"
	make -C cps inject FILES=pblk*.c >"$TMP/out"
	assert_match '^Instrumented 290 functions in 11 files; skipped 0' "$TMP/out"
	assert_match 'insmod .*/cps.ko' "$TMP/out"
	make -C cps remove FILES=pblk*.c
	diff -r "$IOTRACE_BUILD/../cps-lightnvm" cps/lightnvm
}

tap_test "data keeps its contents through traced fat and null_blk" work
tap_test "their trace is whole, and has no address" trace_is_whole
tap_test "the profile counts the calls that the runtime counted" profile_matches_sites
tap_test "make -C cps inject FILES=pblk*.c" inject_as_typed
unload
tap_done
