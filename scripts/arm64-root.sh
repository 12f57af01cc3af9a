#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Unpack an arm64 Debian into the cache, and print its directory. It is the arm64
# guest's root file system, and the sysroot for cross-compiling.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$ROOT/scripts/lib/apt.sh"

readonly BASE=(
	base-files base-passwd bash coreutils dash diffutils findutils grep gzip hostname libc-bin
	libc6-dev mawk mount sed tar xz-utils libmnl-dev zlib1g-dev libdeflate-dev libjson-c-dev libsmartcols-dev
	libncurses-dev libsodium-dev libbpf-dev libdw-dev libzstd-dev perl-base
)

# A link such as libz.so -> /lib/.../libz.so.1 would lead the linker to the host's root.
make_links_relative()
{
	local link

	find "$dir/usr/lib" -type l -name '*.so' -lname '/*' | while read -r link; do
		ln -sfnr "$dir$(readlink "$link")" "$link"
	done
}

unpack_root()
{
	"$ROOT/scripts/deps.sh" arm64
	note "fetching Debian for arm64"
	# shellcheck disable=SC2086 # a list of words
	apt_unpack_tree bookworm:arm64 "$dir" "${BASE[@]}" $tools
	make_links_relative

	# What the packages' installation scripts would have made.
	mkdir -p "$dir"/{dev,mnt,proc,run,sys,tmp,var/tmp}
	cp "$dir/usr/share/base-passwd/passwd.master" "$dir/etc/passwd"
	cp "$dir/usr/share/base-passwd/group.master" "$dir/etc/group"
	ln -s mawk "$dir/usr/bin/awk"
	ln -s ../proc/self/mounts "$dir/etc/mtab"
}

tools=$(sed 's/#.*//' "$ROOT/scripts/packages/guest.txt" | sort | xargs)
# A changed list of packages gets a new root.
dir=$CACHE/roots/arm64-$(cksum <<<"${BASE[*]} $tools" | cut -d ' ' -f 1)
cached "$dir" unpack_root
echo "$dir"
