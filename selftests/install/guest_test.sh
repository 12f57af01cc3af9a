#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Have a guest install and use what run.sh prepared.
exec scripts/vm.sh --kernel "$KERNEL" --memory 3G --disk 1G --timeout 3000 --visible "$STAGE" -- \
	"$STAGE/machine.sh" "$PWD" "$KERNEL_DIR" "$STAGE"
