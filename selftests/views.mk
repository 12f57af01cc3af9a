# SPDX-License-Identifier: GPL-2.0

ifneq ($(filter views_test,$(or $(TESTS),views_test)),)
EXTRA_PREREQS += $(READER) $(TEST_OUT)/iotrace-reader module-$(lastword $(KERNELS))
endif
