#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Turn the guest into a user's machine and run installed.sh there: the root is
# writable, the kernel and its headers are installed, systemd runs, and the checkout is gone.
set -euo pipefail

checkout=$1 kernel=$2 stage=$3
root=/run/machine/root
modules=$root/lib/modules/$(uname -r)

modprobe -a overlay ext4
mkfs.ext4 -q /dev/vda
mkdir -p /run/machine/{upper,work,root}
mount -t overlay -o lowerdir=/,upperdir=/run/machine/upper,workdir=/run/machine/work overlay $root
for dir in proc sys dev; do
	mount --rbind /$dir $root/$dir
done
mount /dev/vda $root/mnt

mount -t tmpfs tmpfs "$root$checkout"
mkdir -p "$root$kernel" "$root/lib/modules"
mount --bind "$kernel" "$root$kernel"

# Only this kernel, and none of its own modules: depmod would read them all.
rm -rf "${root:?}"/lib/modules/*
mkdir "$modules"
cp "$kernel/lib/modules/$(uname -r)"/modules.{builtin,builtin.modinfo,order} "$modules"
ln -s "$kernel/build" "$modules/build"

# Nor may dpkg have mandb read every manual page.
rm -f $root/var/lib/man-db/auto-update

# None of the host's services, and nothing that would empty /tmp.
rm -rf $root/{etc,lib}/systemd/system/*.wants
mkdir $root/etc/systemd/system/sysinit.target.wants
ln -s /lib/systemd/system/systemd-journald.service $root/etc/systemd/system/sysinit.target.wants

# systemd must be process 1, which it can be in a namespace.
container=iotrace unshare --pid --fork --mount-proc --root=$root /lib/systemd/systemd \
	--unit=multi-user.target --log-target=kmsg >/dev/null &
until read -r init </proc/$!/task/$!/children || [ -n "$init" ]; do
	sleep 0.5
done
enter=(nsenter --target "$init" --pid --mount --root)
until "${enter[@]}" systemctl -q is-active multi-user.target 2>/dev/null; do
	kill -0 $!
	sleep 1
done
exec "${enter[@]}" env -C "$stage" KDIR="$kernel/build" ./installed.sh
