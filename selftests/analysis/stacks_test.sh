#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Random stacks of devices and file systems, with limits and renames. The disks' images say whose
# each sector is, and the trace must agree or say nothing.
# SEEDS chooses others, as stacks/plan.py explains, and KEEP names a directory to leave all in.
. selftests/analysis/lib.sh

HERE=$PWD/selftests/analysis/stacks
read -ra seeds <<<"${SEEDS:-12}"

records()
{
	local disk images=()

	mkdir -p "$DIR/images" "$DIR/seeds"
	for disk in vda vdb vdc; do
		truncate -s 64G "$DIR/images/$disk"
		images+=(--disk-image "$DIR/images/$disk")
	done
	"$HERE/plan.py" "$DIR/seeds" "${seeds[@]}"
	in_guest "$1" stacks_guest.sh "$DIR/seeds" "${images[@]}"
}

is_never_wrong()
{
	local seed=$DIR/seeds/$1

	"$IOTRACE_READER" export "$seed"/trace/IO_trace_analysis_[0-9]* --format csv -o "$seed/tables"
	"$HERE/check.py" "$seed" "$seed/tables/block.csv" "$DIR/images"
}

for kernel in $KERNELS; do
	DIR=${KEEP:-$TMP}/$kernel
	tap_test "$kernel: the stacks are built and recorded" records "$kernel"
	for seed in "${seeds[@]}"; do
		tap_test "$kernel: seed $seed is right, or unknown" is_never_wrong "$seed"
	done
done
tap_done
