#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Install the missing Debian packages of each scripts/packages/GROUP.txt.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

wanted_packages()
{
	local group list

	for group; do
		list=$ROOT/scripts/packages/$group.txt
		[ -f "$list" ] || die "no package group '$group': see $ROOT/scripts/packages/"
		sed -e 's/#.*//' -e 's/[[:space:]]//g' -e '/^$/d' "$list"
	done
}

# A virtual package counts as installed when its provider is.
installed_packages()
{
	dpkg-query -W -f '${db:Status-Status} ${Package},${Provides}\n' |
		sed -n 's/^installed //p' | tr , '\n' | awk 'NF { print $1 }'
}

missing_packages()
{
	comm -23 <(sort -u <<<"$1") <(installed_packages | sort -u) | xargs
}

apt_get()
{
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=900 -o Dpkg::Use-Pty=0 "$@" </dev/null
}

[ $# -gt 0 ] || usage "GROUP..."
wanted=$(wanted_packages "$@")

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
	note "this is not Debian: make sure that you have the equivalents of these packages:"
	sort -u <<<"$wanted" | xargs | fold -s >&2
	exit 0
fi

[ -n "$(missing_packages "$wanted")" ] || exit 0

# apt waits for dpkg's lock, but not for the one on its package lists.
lock deps
missing=$(missing_packages "$wanted")
[ -n "$missing" ] || exit 0

note "installing $missing"
apt_get update || note "apt-get update failed: trying with the lists at hand"
# shellcheck disable=SC2086 # a list of words
apt_get install -y --no-install-recommends $missing >"$CACHE/deps.log" ||
	die "cannot install these packages (see $CACHE/deps.log); do it by hand: $missing"
