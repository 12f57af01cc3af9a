# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# A kernel from a newer Debian needs that Debian's compiler, and its kbuild
# programs need that Debian's C library. Both are unpacked beside it and run
# through their own dynamic loader: unlike a chroot, this needs no privilege,
# and KDIR keeps working for any caller.

# wrap_programs TREE PATH...: put a script in place of each dynamic program found.
wrap_programs()
{
	local tree=$1 libraries=$1/usr/lib/x86_64-linux-gnu program

	find "${@:2}" -type f -perm -u+x ! -name '*.so*' | while read -r program; do
		[[ $(readelf -l "$program" 2>/dev/null) == *INTERP* ]] || continue
		mv "$program" "$program.elf"
		cat >"$program" <<-EOF
			#!/bin/sh
			exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \\
				--argv0 "\$0" "$program.elf" "\$@"
		EOF
		chmod +x "$program"
	done
}

# use_own_toolchain KERNEL_DIR ARCHIVE COMPILER
use_own_toolchain()
{
	local dir=$1 archive=$2 compiler=$3 tree=$1/toolchain libraries

	note "fetching $compiler from $archive"
	libraries=$(apt_depends "$archive" "$(basename "$dir"/usr/lib/linux-kbuild-*)" | grep ^lib)
	# shellcheck disable=SC2086 # a list of words
	apt_unpack_tree "$archive" "$tree" "$compiler" binutils pahole $libraries
	wrap_programs "$tree" "$tree"/usr/{bin,libexec} "$dir"/usr/lib/linux-kbuild-*
	cat >>"$dir/build/.kernelvariables" <<-EOF
		override CROSS_COMPILE = $tree/usr/bin/x86_64-linux-gnu-
		override CC = \$(CROSS_COMPILE)$compiler -B$tree/usr/bin/
		override PAHOLE = $tree/usr/bin/pahole
	EOF
}
