#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: hooks_guest.sh MODULE READER, on two CPUs in two nodes. The module stays loaded for good.
set -e
. selftests/tap.sh

READER=$2

free_mib_on_node_of()
{
	awk '/MemFree/ { print int($4 / 1024) }' /sys/devices/system/cpu/cpu"$1"/node*/meminfo
}

insmod "$1"

[ "$(cd /sys/devices/system/cpu/cpu0 && echo node*)" != \
	"$(cd /sys/devices/system/cpu/cpu1 && echo node*)" ] || fail "the CPUs share a node"
before=$(free_mib_on_node_of 1)
export -f free_mib_on_node_of
taskset -c 0 "$READER" --no-logs -b 96M -o "$TMP/numa" -- \
	taskset -c 1 bash -c 'free_mib_on_node_of 1' >"$TMP/during"
taken=$((before - $(<"$TMP/during")))
[ $taken -ge 80 ] || fail "the second CPU's node gave $taken MiB of its ring's 96"

echo 1 >/sys/module/iotrace/parameters/fail_detach
assert_status 0 "$READER" --no-logs -b 64K -o "$TMP/last" -- true
dmesg >"$TMP/log"
assert_match 'iotrace: the kernel refused to detach a hook' "$TMP/log"
assert_match '^rw_verify_area ' /sys/kernel/tracing/enabled_functions
# Every hooked kind of call now reaches the module, whose rings and tables are gone.
cp -r module "$TMP/copy"
sync "$TMP"/copy/*.c
assert_status 1 rmmod iotrace
assert_status 1 "$READER" --no-logs -o "$TMP/refused" -- true
assert_match 'reboot' "$TMP/stderr"
