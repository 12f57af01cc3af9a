#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# More seeds of analysis/stacks_test.sh. The named stacks add layers and filters to those of the numbers.
seeds=(1 2 3 'image_direct+btrfs,integrity_journal+xfs,snapshot+btrfs'
	'raid5+ext4,bcache+xfs,loop_direct+crypt+ext4'
	'loop+raid1+xfs,raid0+bcache_writeback+ext4_1k,stripe+delay+btrfs')
SEEDS=${SEEDS:-${seeds[*]}} exec selftests/analysis/stacks_test.sh
