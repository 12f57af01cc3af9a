# SPDX-License-Identifier: GPL-2.0
#
# These tests boot a guest of their own to record in, and analyse on the host.

ifneq ($(call select,selftests/extra/btt_test.sh selftests/extra/findings_test.sh),)
EXTRA_PREREQS += $(READER) $(KERNELS:%=module-%)
endif
