#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Inside a guest: run the named rows of counted.sh or timed.sh.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
. "$ROOT/scripts/bench/result.sh"
. "$ROOT/scripts/bench/tracers.sh"
. "$ROOT/scripts/bench/scsi.sh"
# shellcheck source=/dev/null
. "$ROOT/scripts/bench/$1.sh"

readonly CACHED_FILE=/mnt/cached

mkfs.ext4 -q -E lazy_itable_init=0,nodiscard /dev/vda
mount /dev/vda /mnt
for file in "$CACHED_FILE"{,0,1,2,3}; do
	head -c 4M /dev/zero >"$file"
done
sync

# A minute's logs do not fit in memory; but a disk would put waits among the instructions.
if [ "$1" = timed ]; then
	mkfs.xfs -q -K /dev/vdb
	mkdir /tmp/disk
	mount /dev/vdb /tmp/disk
fi
OUTPUT=/tmp/disk/output

insmod "$MODULE"
for row in "${@:2}"; do
	"row_$row"
done
