#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest of fleet_test.sh: on a slow disk, "shop" syncs small writes while "backup" writes large.
set -euo pipefail
out=$1 module=$2 reader=$3

insmod "$module"
modprobe null_blk gb=1 memory_backed=1 irqmode=2 completion_nsec=8000000 hw_queue_depth=2
mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0,nodiscard /dev/nullb0
mount -o noinit_itable /dev/nullb0 /mnt
cp "$(command -v dd)" /tmp/backup
cp "$(command -v perl)" /tmp/shop
cat >/tmp/work <<'EOF'
/tmp/backup if=/dev/zero of=/mnt/backup bs=2M count=60 oflag=direct status=none &
/tmp/shop -MIO::Handle -e 'open F, ">/mnt/ledger"; syswrite(F, "x" x 512), F->sync for 1 .. 100'
wait
EOF
"$reader" -o "$out" --no-logs -d /dev/nullb0 -- sh /tmp/work
