#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# More seeds of analysis/stacks_test.sh, which between them have every layer and filter.
SEEDS=${SEEDS:-1 2 3 4 5 6 7 8 9 10 11} exec selftests/analysis/stacks_test.sh
