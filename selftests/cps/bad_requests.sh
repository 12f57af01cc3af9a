#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a guest, for cps_third_party_test.sh: saves a trace of each driver in DIRECTORY.
. selftests/tap.sh
. selftests/cps/trace.sh
set -e

load_as_printed "$1/report"
cat $CPS/trace >/dev/null
echo returns strings >$CPS/options

echo @25 >/sys/devices/virtual/video4linux/video0/format
assert_status 1 tee /sys/devices/virtual/video4linux/video0/format <<<@0
cat $CPS/trace >"$1/v4l2loopback.trace"

assert_status 1 dmsetup create cached --noudevsync \
	--table '0 131072 writeboost /dev/vda /dev/vdb 2 no_such_option 1'
cat $CPS/trace >"$1/dm-writeboost.trace"
