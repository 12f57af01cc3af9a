#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Kernel lockdown, as under Secure Boot.
. selftests/tap.sh

for kernel in $KERNELS; do
	tap_test "$kernel: integrity lockdown allows recording, and confidentiality refuses it" \
		scripts/vm.sh --kernel "$kernel" --memory 512M --disk 1M --visible "$BUILD" \
		--visible "$(dirname "$IOTRACE_READER")" -- \
		selftests/machine/lockdown_guest.sh "$BUILD/$kernel" "$IOTRACE_READER"
done
tap_done
