#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# `make inject` and `make remove`: find where each pattern of FILES matches, and
# hand them all to cps_tracer. CALLER is the directory that make was run from.
set -euo pipefail
shopt -s globstar

CPS=$(cd "$(dirname "$0")/.." && pwd -P)
action=$1
shift

die()
{
	echo "make $action: $2" >&2
	exit "$1"
}

# The directory's name is no pattern, whatever it has in it.
pattern_in()
{
	# shellcheck disable=SC2001 # bash has no portable & in its own substitution
	echo "$(sed 's/[][*?{}\\]/\\&/g' <<<"$1")/$2"
}

matches_in()
{
	(cd "$1" 2>/dev/null && compgen -G "$2" >/dev/null)
}

# Prints the pattern with its directory.
locate()
{
	local pattern=$1 directory

	if [[ $pattern == /* ]]; then
		echo "$pattern"
		return
	fi
	for directory in "${directories[@]}"; do
		if matches_in "$directory" "$pattern"; then
			pattern_in "$directory" "$pattern"
			return
		fi
	done
	if [[ $action != inject || $pattern != pblk* || -n $DIR || -e $CPS/lightnvm ]]; then
		die 1 "'$pattern' matches nothing in ${directories[*]}: say where with DIR="
	fi
	echo "No file matches '$pattern': fetching lightnvm into $CPS/lightnvm." >&2
	"$CPS/tools/lightnvm.sh" "$CPS/lightnvm" >&2 || exit
	pattern_in "$CPS/lightnvm" "$pattern"
}

read -ra patterns <<<"$FILES"
[ ${#patterns[@]} -gt 0 ] || die 2 "name the sources, as in: make $action FILES='*.c' DIR=~/driver"

DIR=${DIR/#\~\//$HOME/}
case $DIR in
'')	directories=("${CALLER:-$PWD}" "$CPS/lightnvm") ;;
/*)	directories=("$DIR") ;;
*)	directories=("${CALLER:-$PWD}/$DIR") ;;
esac

arguments=()
for pattern in "${patterns[@]}"; do
	arguments+=("file:$(locate "${pattern#file:}")")
done
[ "$action" = inject ] || arguments+=(type:rm)

"$CPS/cps_tracer" "$@" "${arguments[@]}"

if [ "$action" = inject ] && [[ ${arguments[0]} == "file:$CPS/lightnvm/"* ]]; then
	echo "lightnvm needs Linux 5.10. 'make -C $CPS demo' does this in a virtual machine."
fi
