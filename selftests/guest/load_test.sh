#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# iotrace.ko loads and every hook fires, or it says why it will not load.
. selftests/tap.sh

assert_gone()
{
	assert_status 1 test -e /sys/module/iotrace -o -e /sys/kernel/debug/iotrace
}

refuses_preempt_rt()
{
	assert_status 1 insmod "$IOTRACE_KO"
	assert_match 'Operation not supported' "$TMP/stderr"
	dmesg --level=err >"$TMP/log"
	assert_match 'iotrace: PREEMPT_RT kernels are not supported' "$TMP/log"
	assert_gone
}

hooks_fire()
{
	insmod "$IOTRACE_KO"
	assert_status 0 "$IOTRACE_READER" check
	rmmod iotrace
	assert_gone
}

if grep -q PREEMPT_RT /proc/version; then
	tap_test "the module refuses PREEMPT_RT, says so, and leaves nothing" refuses_preempt_rt
else
	tap_test "the module loads, passes the reader's check, and unloads" hooks_fire
fi
tap_done
