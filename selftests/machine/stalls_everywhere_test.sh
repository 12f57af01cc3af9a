#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The planted stalls on each file system, in recordings that keep only the victims.
FILE_SYSTEMS='ext4 xfs btrfs' RECORD_OPTIONS='--comm victim --comm stuck' \
	exec selftests/analysis/stalls_test.sh
