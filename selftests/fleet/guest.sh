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
# shop starts the backup itself, so that the two overlap however slowly programs start.
cat >/tmp/shop.pl <<'EOF'
use IO::Handle;
open LEDGER, ">/mnt/ledger";
$backup = fork or exec qw(/tmp/backup if=/dev/zero of=/mnt/backup bs=2M count=400 oflag=direct);
select undef, undef, undef, 0.05 until -s "/mnt/backup";
syswrite(LEDGER, "x" x 512), LEDGER->sync for 1 .. 20;
kill "KILL", $backup;
wait;
EOF
"$reader" -o "$out" --no-logs -d /dev/nullb0 -- /tmp/shop /tmp/shop.pl
