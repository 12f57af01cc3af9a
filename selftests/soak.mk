# SPDX-License-Identifier: GPL-2.0
#
# `make soak`, and its short form in `make test-all`. Both use the last of KERNELS.

SOAK_SECONDS ?= 1200
SOAK_CYCLES ?= 200
SOAK_KERNEL := $(lastword $(KERNELS))

$(TEST_OUT)/soak/load: $(TEST_OUT)/plain/selftests/soak/load.o \
		$(TEST_OUT)/plain/selftests/guest/lib/machine.o
	$(call step,LD,$@)$(CC) -o $@ $^ -pthread

$(BUILD)/%/leaky/leaky.ko: $(wildcard selftests/soak/leaky/*)
	$(call step,KBUILD,$@)cp $^ $(@D) && kernel=$$(scripts/kernel.sh $*) && \
		MAKEFLAGS= make -s -C "$$kernel/build" M=$(abspath $(@D)) modules

# The sample driver's rule is with the tests of CPS.
ifeq ($(WITH_CPS),)
include selftests/cps.mk
endif

MACHINE_SUITES += selftests/soak/soak_test.sh
ifneq ($(call select,selftests/soak/soak_test.sh),)
MACHINE_PREREQS += $(READER) $(TEST_OUT)/soak/load modules-$(SOAK_KERNEL) \
	$(addprefix $(BUILD)/$(SOAK_KERNEL)/,leaky/leaky.ko cps-drivers/modules.order)
endif

.PHONY: soak
soak:
	@SOAK_SECONDS=$(SOAK_SECONDS) SOAK_CYCLES=$(SOAK_CYCLES) \
		PROGRAM_TIMEOUT=$$((1800 + 2 * $(SOAK_SECONDS) + 60 * $(SOAK_CYCLES))) \
		$(MAKE) test-machine TESTS=soak_test
