# SPDX-License-Identifier: GPL-2.0
#
# What single tests need built.

ifneq ($(call select,selftests/machine/lockdown_test.sh),)
MACHINE_PREREQS += $(KERNELS:%=cps-module-%)
endif

ifneq ($(call select,selftests/guest/compat_test.c),)
GUEST_PREREQS += $(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),$(TEST_OUT)/guest/compat32)
endif

$(TEST_OUT)/guest/compat32: selftests/guest/compat32.S
	$(call step,AS,$<)$(CC) -m32 -static -nostdlib -o $@ $<

# A cap on the address space leaves no room for the sanitizers.
ifneq ($(call select,selftests/unit/limits_test.sh),)
UNIT_PREREQS += $(READER)
endif
