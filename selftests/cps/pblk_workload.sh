#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a 5.10 guest: overwrite the pblk of DIRECTORY until it must move live data,
# then unload it. Writes its figures to FILE.
. selftests/tap.sh
. selftests/cps/trace.sh
set -e

calls_of()
{
	awk -v name="$1" '$1 ~ "->" name "$" { print $3 }' $CPS/sites
}

# The same seed gives the same bytes at the same offsets, in pblk and in a plain file.
churn()
{
	fio --name=churn --filename="$1" --rw=randwrite --bs=32k --size=32M --io_size=24M \
		--norandommap --randseed=5 --refill_buffers --scramble_buffers=0 --end_fsync=1 \
		--output="$TMP/fio" "${@:2}"
}

cps/demo/start-pblk.sh "$1" level=3 buffer_kb=16384
head -c 32M /dev/urandom >"$TMP/model"
dd if="$TMP/model" of=/dev/pblk0 bs=256K count=1 oflag=direct conv=fsync status=none
cat $CPS/trace >"$TMP/trace"
check_nesting "$TMP/trace"
assert_no_address "$TMP/trace"

dd if="$TMP/model" of=/dev/pblk0 bs=256K oflag=direct status=none
churn /dev/pblk0 --direct=1
churn "$TMP/model"
assert_equal "$(md5sum <"$TMP/model")" \
	"$(dd if=/dev/pblk0 bs=256K count=128 iflag=direct status=none | md5sum)"

moved=$(sed -n 's/.* gc:\([0-9]*\) .*/\1/p' /sys/block/pblk0/pblk/write_amp_mileage)
[ "$moved" -gt 0 ] || fail "garbage collection moved nothing"
[ "$(calls_of pblk_rb_write_entry_gc)" -ge "$moved" ] || fail "the collector was not traced"

rmmod ocssd_ram pblk
assert_equal "$(counter entries)" "$(counter exits)"
assert_all_counted

# Last, since lockdown cannot be undone.
echo integrity >/sys/kernel/security/lockdown
echo 1 >/sys/module/cps/parameters/level
head -c 1 $CPS/trace >/dev/null
figures="$(counter entries) entries, $(counter exits) exits"
echo confidentiality >/sys/kernel/security/lockdown
assert_status 1 cat $CPS/trace
echo "# pblk: $figures; $moved sectors collected" >"$2"
