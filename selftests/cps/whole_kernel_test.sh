#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make test-cps-kernel`: CPS on whole subsystems, and built into a kernel. Name
# some of the tests to run only those.
. scripts/lib/common.sh
. scripts/lib/apt.sh
. scripts/lib/qemu.sh
. selftests/tap.sh
. selftests/cps/corpus.sh

CPS_TRACER=$ROOT/cps/cps_tracer
tree=$TMP/linux
objects=$TMP/objects

corpus()
{
	copy_sources "$TMP/corpus" 6.12 fs block mm drivers/nvme
	check_corpus "$TMP/corpus"
}

compiles()
{
	copy_sources "$TMP/compile" 6.12 "$1"
	find "$TMP/compile/$1" -name '*.c' -exec "$CPS_TRACER" {} +
	build_modules 6.12 "$TMP/compile/$1"
	[ "$(nm "$TMP/compile/$1/$2" | grep -c ' cps_here')" -ge "$3" ] || fail "too few sites in $2"
}

make_kernel()
{
	quiet_build make -s -j "${JOBS:-$(nproc)}" -C "$tree" O="$objects" "$@"
}

configure()
{
	"$tree/scripts/config" --file "$objects/.config" "$@"
	make_kernel olddefconfig
}

tree_modules()
{
	local source

	# cps_tracer replaces files and never writes into them, so links will do.
	source=$(scripts/kernel-source.sh 6.12)
	cp -al "$source" "$tree" 2>/dev/null || { rm -rf "$tree" && cp -a "$source" "$tree"; }
	"$CPS_TRACER" "$tree"/fs/fat/*.c "$tree"/drivers/block/null_blk/*.c

	MAKEFLAGS='' make -s -C "$tree" O="$objects" tinyconfig
	configure -e 64BIT -e MODULES -e BLOCK -e BLK_DEV -e PRINTK -e TTY -e SERIAL_8250 \
		-e SERIAL_8250_CONSOLE -e JUMP_LABEL -e DEBUG_FS -m VFAT_FS -m BLK_DEV_NULL_BLK \
		-d KERNEL_XZ -e KERNEL_GZIP -e BUG
	make_kernel vmlinux modules
	nm "$objects/fs/fat/fat.ko" | grep ' U cps_return$'
	nm "$objects/drivers/block/null_blk/null_blk.ko" | grep ' U cps_return$'
	assert_equal "$objects/lib/cps-runtime/cps.ko" "$(find "$objects" -name cps.ko)"
	assert_no_match cps_enter "$objects/System.map"
}

# With no root file system it ends in a panic, after every initcall has run.
tree_built_in()
{
	"$CPS_TRACER" "$tree"/{mm,block,fs}/*.c
	configure -e FAT_FS -e VFAT_FS
	make_kernel bzImage modules
	assert_match ' T cps_enter$' "$objects/System.map"
	assert_no_match cps-runtime "$objects/modules.order"

	find_qemu qemu-system-x86_64 qemu-system-x86
	timeout 300 "${QEMU[@]}" -accel tcg -nodefaults -display none -no-reboot \
		-serial "file:$TMP/console" -kernel "$objects/arch/x86/boot/bzImage" \
		-append 'console=ttyS0 panic=-1 cps.options=returns,strings cps.targets=LEVEL,2;fat/*.c,*;LEVEL,3;*,*'
	assert_match 'cps: .*\| inode.c->init_fat_fs\(\) \{' "$TMP/console"
	assert_match 'cps: .*\|   cache.c->fat_cache_init\(\) \{' "$TMP/console"
	assert_match 'cps: .*\| \} inode.c->init_fat_fs .* = 0 at line [0-9]+' "$TMP/console"
	assert_match 'Kernel panic - not syncing: (VFS|No working init)' "$TMP/console"
	assert_no_match 'WARNING:|BUG:|Oops' "$TMP/console"
}

tree_restored()
{
	"$CPS_TRACER" rm "$tree"/{mm,block,fs,fs/fat}/*.c
	test -d "$tree/lib/cps-runtime"
	"$CPS_TRACER" rm "$tree"/drivers/block/null_blk/*.c
	diff -r --no-dereference "$(scripts/kernel-source.sh 6.12)" "$tree"
}

[ $# -gt 0 ] || set -- corpus compile tree
for part; do
	case $part in
	corpus)
		tap_test "fs, block, mm and nvme: instrumented as ctags counts, and restored" corpus
		cat "$TMP/figures" ;;
	compile)
		tap_test "ext4 compiles once injected" compiles fs/ext4 ext4.ko 1000
		tap_test "xfs compiles once injected" compiles fs/xfs xfs.ko 2000
		tap_test "nvme compiles once injected" compiles drivers/nvme/host nvme-core.ko 300 ;;
	tree)
		tap_test "in a kernel tree, traced modules share one cps.ko" tree_modules
		tap_test "with traced code built in, the runtime is too, and it boots" tree_built_in
		tap_test "removal restores the tree" tree_restored ;;
	*)	usage "[corpus] [compile] [tree]" ;;
	esac
done
tap_done
