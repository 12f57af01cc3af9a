#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Extract files or directories of Debian's kernel source into the cache, and
# print the root of that partial tree. With no PATH, extract all of it.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
. "$ROOT/scripts/lib/apt.sh"
. "$ROOT/scripts/lib/kernels.sh"

fetch_source()
{
	note "fetching $package"
	apt_unpack "$KERNEL_ARCHIVE" "$dir" "$package"
	mv "$dir/usr/src/$package.tar.xz" "$dir/source.tar.xz"
	rm -r "${dir:?}/usr"
	mkdir "$dir/linux"
	: >"$dir/extracted"
}

# Whether PATH or a directory above it was extracted, to the end.
is_extracted()
{
	local path=$1

	until grep -qxF -- "$path" "$dir/extracted"; do
		[ "$path" != . ] && [ "$path" != / ] || return 1
		path=$(dirname -- "$path")
	done
}

find_missing()
{
	local path

	missing=()
	for path; do
		is_extracted "${path%/}" || missing+=("${path%/}")
	done
}

extract_missing()
{
	local members=("${missing[@]/#/$package/}")

	note "extracting ${missing[*]} from $package"
	xz -T0 -dc "$dir/source.tar.xz" |
		tar -x -C "$dir/linux" --strip-components=1 --no-same-owner --skip-old-files \
			--wildcards "${members[@]%/.}" ||
		die "cannot extract ${missing[*]}: give paths from the root of the kernel's tree"
	printf '%s\n' "${missing[@]}" >>"$dir/extracted"
}

[ $# -ge 1 ] || usage "NAME [PATH...], where NAME is one of: $KERNEL_NAMES"
describe_kernel "$1"
package=linux-source-${1%%-*}
dir=$CACHE/sources/${1%%-*}
shift

cached "$dir" fetch_source
find_missing "${@:-.}"
if [ ${#missing[@]} -gt 0 ]; then
	lock "extract-$package"
	find_missing "${@:-.}"
	[ ${#missing[@]} -eq 0 ] || extract_missing
fi
echo "$dir/linux"
