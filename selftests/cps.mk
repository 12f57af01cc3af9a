# SPDX-License-Identifier: GPL-2.0
#
# What the tests of CPS need built, and the long ones that `make test` leaves out.

CPS_EMBEDDED := cps/Kbuild cps/cps-tracer.h $(wildcard cps/kbuild/*.mk cps/runtime/*.[ch])
CPS_TEST_DRIVERS := $(wildcard selftests/cps/sample/* selftests/cps/fixtures/*.c) \
	selftests/cps/build-drivers.sh

# The compiler does not know what the assembler includes.
$(addprefix $(TEST_OUT)/,$(addsuffix /cps/injector/embedded.o,sanitized plain)): $(CPS_EMBEDDED)

cps/cps_tracer: $(wildcard cps/injector/*.[ch]) $(CPS_EMBEDDED)
	@$(MAKE) -s -C cps cps_tracer

.PRECIOUS: $(BUILD)/%/cps-drivers/modules.order
$(BUILD)/%/cps-drivers/modules.order: cps/cps_tracer $(CPS_TEST_DRIVERS)
	$(call step,INJECT,$(@D))selftests/cps/build-drivers.sh $* $(@D) || { rm -f $@; false; }

$(BUILD)/cps-lightnvm: cps/tools/lightnvm.sh $(wildcard cps/demo/*)
	$(call step,GEN,$@)rm -rf $@; cps/tools/lightnvm.sh $@ >/dev/null

# For the guest's architecture, which need not be ours.
$(TEST_OUT)/guest/cps_tracer: $(patsubst %.c,$(TEST_OUT)/plain/%.o,$(wildcard cps/injector/*.c))
	$(call step,LD,$@)$(CC) -o $@ $^

ifneq ($(call only_cps,$(GUEST_TESTS)),)
GUEST_PREREQS += $(TEST_OUT)/guest/cps_tracer
GUEST_MODULE_PREREQS += $(BUILD)/%/cps-drivers/modules.order
GUEST_PREREQS += $(BUILD)/cps-lightnvm
endif

EXTRA_SUITES += selftests/cps/cps_pblk_test.sh
EXTRA_PREREQS += cps/cps_tracer
# A cap on the address space leaves no room for the sanitizers.
UNIT_PREREQS += cps/cps_tracer

.PHONY: test-cps-kernel
test-cps-kernel: cps/cps_tracer
	@scripts/deps.sh kernel vm cps
	@selftests/cps/whole_kernel_test.sh $(ARGS)
