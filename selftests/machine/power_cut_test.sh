#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A guest is cut off while it records with --sync 1, and a second one reads its disk.
. selftests/tap.sh
PATH=$PATH:/usr/sbin

# boot STATUS KERNEL STAGE
boot()
{
	assert_status "$1" scripts/vm.sh --kernel "$2" --memory 512M --disk-image "$TMP/disk" \
		--writable "$TMP/out" --visible "$BUILD" --visible "$(dirname "$IOTRACE_READER")" -- \
		selftests/machine/power_cut_guest.sh "$3" "$TMP/out" "$BUILD/$2/iotrace.ko" \
		"$IOTRACE_READER"
}

# Sets `due`, the opens made two seconds or more before the cut, and `kept`, those in the archive.
cut_and_recover()
{
	rm -rf "$TMP"/{disk,out,logs}
	mkdir "$TMP/out"
	mkfs.ext4 -q "$TMP/disk" 64M
	boot 125 "$1" cut
	assert_match "stopped without a verdict" "$TMP/stderr"
	dumpe2fs -h "$TMP/disk" >"$TMP/superblock"
	assert_match needs_recovery "$TMP/superblock"
	boot 0 "$1" recover

	assert_equal false "$(jq .complete "$TMP"/out/result/*/manifest.json)"
	assert_status 3 "$IOTRACE_READER" logs "$TMP/out/result" -o "$TMP/logs"
	assert_match "is cut at byte" "$TMP/stderr"
	due=$(awk '{ for (i = 1; i <= NF; i++) n += $i <= $NF - 200; print n }' "$TMP/out/times")
	kept=$(awk '$2 == "OPEN" && $5 == "data"' "$TMP"/logs/vfs/log/* | wc -l)
	logged=$(awk '$2 == "OPEN" && $5 == "data"' "$TMP"/out/result/*/vfs/log/* | wc -l)
	echo "of $(wc -w <"$TMP/out/times"), $due were due; archived $kept, logged $logged"
}

costs_at_most_two_seconds()
{
	cut_and_recover "$1"
	((due > 0 && kept >= due && logged >= due)) || fail "more than two seconds were lost"
}

for kernel in $KERNELS; do
	tap_test "$kernel: a power cut with --sync 1 costs at most two seconds" \
		costs_at_most_two_seconds "$kernel"
done
tap_done
