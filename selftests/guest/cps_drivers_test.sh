#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The running kernel's own null_blk and fat, injected and built by
# selftests/cps/build-drivers.sh, at work together.
. selftests/tap.sh
. selftests/cps/trace.sh

DRIVERS=$IOTRACE_BUILD/cps-kernels-own

unload()
{
	local module

	! mountpoint -q /mnt || umount /mnt
	for module in msdos vfat fat null_blk cps; do
		[ ! -d /sys/module/$module ] || rmmod $module
	done
}

# This time the runtime is the one that the drivers' own build made. null_blk needs
# the kernel's configfs, and vfat needs fat.
work()
{
	unload
	load_as_printed "$DRIVERS/report" buffer_kb=8192
	assert_equal 'cps fat msdos null_blk vfat' "$(awk '/\(O/ { print $1 }' /proc/modules | sort | xargs)"
	modprobe -a nls_cp437 nls_ascii
	rmmod null_blk
	insmod "$DRIVERS/drivers/block/null_blk/null_blk.ko" memory_backed=1 gb=1 irqmode=2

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
	rmmod msdos vfat fat null_blk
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
	assert_match '\} namei_vfat.c->vfat_mkdir .* = (0|NULL) at line [0-9]+$' "$TMP/trace"
	assert_no_address "$TMP/trace"
}

profile_matches_sites()
{
	"$IOTRACE_BUILD/../selftests/guest/cps_tracer" --profile "$TMP/trace" >"$TMP/profile"
	diff <(awk 'NR > 1 { print $4, $1 }' "$TMP/profile" | sort) \
		<(awk 'NR > 1 && $3 { calls[$1] += $3 } END { for (f in calls) print f, calls[f] }' \
			"$CPS/sites" | sort)
}

tap_test "data keeps its contents through traced fat and null_blk" work
tap_test "their trace is whole, and has no address" trace_is_whole
tap_test "the profile counts the calls that the runtime counted" profile_matches_sites
unload
tap_done
