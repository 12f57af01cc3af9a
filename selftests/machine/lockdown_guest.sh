#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In the guest: lockdown.sh MODULES READER
set -eu
. selftests/tap.sh
modules=$1 reader=$2

lock_down()
{
	echo "$1" >/sys/kernel/security/lockdown
	assert_match "\[$1\]" /sys/kernel/security/lockdown
}

# They are not signed, so they go in first.
insmod "$modules/iotrace.ko"
insmod "$modules/cps.ko"

lock_down integrity
for attach in ftrace kprobe; do
	assert_status 0 "$reader" -o "$TMP/$attach" --attach $attach -- \
		dd if=/dev/vda of=/dev/null bs=4k count=10 iflag=direct
	assert_equal 10 "$(cat "$TMP/$attach"/*/vfs/log/* | grep -c ' READ [0-9]* dd vda ')"
	assert_equal 10 "$(cat "$TMP/$attach"/*/block/log/* | grep -c ' dd .* REQ_OP_READ ')"
done
assert_status 0 cat /sys/kernel/debug/cps/trace

lock_down confidentiality
for attach in ftrace kprobe; do
	assert_status 1 "$reader" -o "$TMP/refused" --attach $attach -w 1
	assert_match "confidentiality lockdown.*boot with lockdown=integrity" "$TMP/stderr"
	test ! -e "$TMP/refused"
done
assert_status 1 cat /sys/kernel/debug/cps/trace
rmmod iotrace cps
