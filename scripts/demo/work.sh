#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Three programs with three ways of using a disk, run in the given directory.
set -euo pipefail
cd "$1"

echo "sqlite3: 200 transactions of one row each"
{
	echo "CREATE TABLE orders (id INTEGER PRIMARY KEY, item TEXT);"
	seq -f "INSERT INTO orders (item) VALUES ('item %g');" 200
} | sqlite3 shop.db

echo "tar: packing files that are not cached"
tar -cf photos.tar photos
sync photos.tar

echo "fio: direct random reads and writes, eight at a time"
fio --name=random --filename=random.dat --size=32M --io_size=16M --rw=randrw --bs=4k \
	--direct=1 --ioengine=libaio --iodepth=8 --output=/dev/null
