# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# stack_LAYER NAME DEVICE [MORE...] builds a layer on these, and leaves its node in $device.
# shellcheck disable=SC2034
export MDADM_NO_UDEV=1
arrays=0

# Whole MiB of a device, in sectors, less some for a layer's own use.
usable()
{
	echo $((($(<"/sys/class/block/${1##*/}/size") / 2048 - 16) * 2048))
}

# mapped NAME MODULE TABLE
mapped()
{
	[ -d "/sys/module/$2" ] || modprobe "$2"
	dmsetup create "$1" --noudevsync <<<"$3"
	device=/dev/dm-$(dmsetup info -c --noheadings -o minor "$1")
}

stack_linear()
{
	local size

	size=$(usable "$2")
	mapped "$1" dm_mod "0 1000 linear $3 8
1000 $((size - 1000)) linear $2 2048"
}

stack_stripe()
{
	mapped "$1" dm_mod "0 $(usable "$2") striped 2 64 $2 0 $3 0"
}

stack_delay()
{
	mapped "$1" dm_delay "0 $(usable "$2") delay $2 0 1"
}

# The null cipher leaves the stamps readable, and still copies writes to pages of its own.
stack_crypt()
{
	mapped "$1" dm_crypt "0 $(usable "$2") crypt cipher_null-ecb - 0 $2 0"
}

stack_snapshot()
{
	mapped "$1" dm_snapshot "0 $(usable "$2") snapshot $2 $3 N 32"
}

stack_origin()
{
	stack_snapshot "$1_copy" "$2" "$3"
	mapped "$1" dm_snapshot "0 $(usable "$2") snapshot-origin $2"
}

stack_integrity()
{
	mapped "$1" dm_integrity \
		"0 $(usable "$2") integrity $2 0 4 ${3:-D} 2 journal_sectors:2048 commit_time:100"
}

stack_integrity_journal()
{
	stack_integrity "$1" "$2" J
}

# array LEVEL NAME DEVICE...
array()
{
	local options=(--chunk 64)

	[ "$1" != 1 ] || options=()
	[ "$1" = 0 ] || options+=(--size "$(($(usable "$3") / 2))" --bitmap none)
	device=/dev/md$((arrays++))
	mdadm -q --create $device --run --assume-clean --level "$1" "${options[@]}" \
		--raid-devices $(($# - 2)) "${@:3}" 2>/dev/null
}

stack_raid0()
{
	array 0 "$@"
}

stack_raid1()
{
	array 1 "$@"
}

stack_raid5()
{
	array 5 "$@"
}

stack_bcache()
{
	local control=/sys/class/block/${2##*/}/bcache

	modprobe bcache
	make-bcache --bucket 64k -B "$2" -C "$3" >/dev/null
	echo "$3" >/sys/fs/bcache/register
	echo "$2" >/sys/fs/bcache/register
	until [ -e "$control/dev" ]; do sleep 0.1; done
	echo "${4:-writethrough}" >"$control/cache_mode"
	device=/dev/$(basename "$(readlink "$control/dev")")
}

stack_bcache_writeback()
{
	stack_bcache "$@" writeback
}

# stack_loop NAME FILE OFFSET [LOSETUP OPTION]
stack_loop()
{
	device=$(losetup --find --show --offset "$3" "${@:4}" "$2")
	loops=("$device" "${loops[@]}")
}

stack_loop_direct()
{
	stack_loop "$@" --direct-io=on
}

# stack_image NAME DEVICE FILE_SYSTEM OFFSET [LOSETUP OPTION]
stack_image()
{
	file_system "$3" "$2" "/mnt/$1"
	truncate -s $(($(usable "$2") * 512)) "/mnt/$1/image"
	stack_loop "$1" "/mnt/$1/image" "${@:4}"
}

stack_image_direct()
{
	stack_image "$@" --direct-io=on
}

# file_system TYPE DEVICE DIRECTORY
file_system()
{
	local flags=noatime

	case $1 in
	ext4*)
		mkfs.ext4 -qF -b "$([ "$1" = ext4 ] && echo 4096 || echo 1024)" -N 256 -J size=4 \
			-E nodiscard,lazy_journal_init=1 "$2" 64M >/dev/null
		flags+=,noinit_itable
		;;
	xfs)
		# With these three set, it makes a small file system, which is much quicker.
		TEST_DIR=1 TEST_DEV=1 QA_CHECK_FS=1 mkfs.xfs -qfK -d size=64m,agcount=2,noalign "$2" \
			>/dev/null 2>&1
		;;
	btrfs)
		modprobe btrfs
		mkfs.btrfs -qfK -m single "$2" >/dev/null
		flags+=,nodiscard
		;;
	esac
	mkdir "$3"
	mount -t "${1%_*}" -o $flags "$2" "$3"
}
