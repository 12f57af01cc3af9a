#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The module's guards that need a build or a machine of their own.
. selftests/tap.sh

# build_with KERNEL DECLARATION: compiles the fsync hooks as if the kernel's headers had that.
build_with()
{
	local kdir

	kdir=$(scripts/kernel.sh "$1")/build
	mkdir -p "$TMP/$1"
	cp -ru Kbuild module "$TMP/$1"
	printf '%s\n' '#include <linux/fs.h>' '#define vfs_fsync_range changed' "int changed($2);" \
		>"$TMP/$1/changed.h"
	make -s -C "$kdir" M="$TMP/$1" CFLAGS_module/fsync.o="-include $TMP/$1/changed.h" \
		module/fsync.o
}

changed_function_fails_the_build()
{
	assert_status 0 build_with "$1" 'const struct file *, loff_t, loff_t, int'
	for parameters in 'struct inode *, loff_t, loff_t, int' 'struct file *, loff_t, int' \
		'struct file *, loff_t *, loff_t, int'; do
		assert_status 2 build_with "$1" "$parameters"
		assert_match 'error: .*changed' "$TMP/stderr"
	done
}

in_guest()
{
	scripts/vm.sh --kernel "$1" --memory 1G --nodes 2 --visible "$BUILD" \
		--visible "$(dirname "$IOTRACE_READER")" -- \
		selftests/machine/hooks_guest.sh "$BUILD/$1/iotrace.ko" "$IOTRACE_READER"
}

for kernel in $KERNELS; do
	tap_test "$kernel: a public function with other parameters fails the build" \
		changed_function_fails_the_build "$kernel"
	tap_test "$kernel: rings are on their own nodes, and hooks that cannot be detached do no harm" \
		in_guest "$kernel"
done
tap_done
