#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The demo's guest: make an ext4 file system, and record work.sh on it. Then plant a stall.
set -euo pipefail

module=$1 reader=$2

mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 /dev/vda
mount /dev/vda /mnt
mkdir /mnt/photos
head -c 8M /dev/urandom | split -d -a 3 -b 40K - /mnt/photos/photo
head -c 32M /dev/urandom >/mnt/random.dat

# Mounting it afresh leaves nothing in the page cache.
umount /mnt
mount /dev/vda /mnt

PS4='guest# '
set -x
insmod "$module"
"$reader" -o result/ -d /mnt -- scripts/demo/work.sh /mnt
umount /mnt
scripts/demo/neighbour.sh "$reader" result/neighbour
rmmod iotrace
