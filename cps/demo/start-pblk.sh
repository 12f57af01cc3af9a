#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a 5.10 guest: load what was built in DIRECTORY, and make /dev/pblk0.
set -euo pipefail

cd "${1:?usage: $0 DIRECTORY [PARAMETERS OF cps.ko...]}"
shift
insmod cps-runtime/cps.ko "$@"
insmod lightnvm.ko
insmod pblk.ko
insmod ocssd_ram.ko
testbed/create_target
