# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What every script here shares: paths, messages and locks.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# With no links in it: the guest reaches it before our root is its own.
CACHE=$(realpath -m "${IOTRACE_CACHE:-$ROOT/.cache}")

# depmod and mkfs are not on an ordinary user's path.
export PATH=$PATH:/usr/sbin:/sbin

note()
{
	echo "${0##*/}: $*" >&2
}

die()
{
	note "$@"
	exit 1
}

usage()
{
	echo "usage: $0 $*" >&2
	exit 2
}

as_root()
{
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "this needs root, and there is no sudo; run it as root: $*"
	fi
}

# Hold the lock NAME until this shell or subshell exits.
lock()
{
	local fd

	mkdir -p "$CACHE/locks"
	exec {fd}>"$CACHE/locks/$1"
	flock "$fd"
}

# cached DIR COMMAND...: unless DIR is complete, have COMMAND fill it, once
# among concurrent callers. Standard output is kept free for the caller's answer.
cached()
{
	local dir=$1
	shift

	[ ! -e "$dir/.complete" ] || return 0
	(
		lock "$(tr / - <<<"${dir#"$CACHE"/}")"
		[ ! -e "$dir/.complete" ] || exit 0
		rm -rf "$dir"
		mkdir -p "$dir"
		"$@"
		touch "$dir/.complete"
	) >&2
}
