# SPDX-License-Identifier: GPL-2.0

ifneq ($(call select,selftests/analysis/views_test.sh),)
ANALYSIS_PREREQS += $(TEST_OUT)/iotrace-reader
endif
