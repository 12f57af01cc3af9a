# SPDX-License-Identifier: GPL-2.0
#
# What the tests of CPS need built, and the long ones that `make test` leaves out.

CPS_EMBEDDED := cps/Kbuild cps/cps-tracer.h $(wildcard cps/kbuild/* cps/runtime/*.[ch])
CPS_TEST_DRIVERS := $(wildcard selftests/cps/sample/* selftests/cps/fixtures/*.[ch] \
	selftests/cps/fixtures/release/*) $(addprefix selftests/cps/,build-drivers.sh values.awk)

# The compiler does not know what the assembler includes.
$(addprefix $(TEST_OUT)/,$(addsuffix /cps/injector/embedded.o,sanitized plain)): $(CPS_EMBEDDED)

cps/cps_tracer: $(wildcard cps/injector/*.[ch]) $(CPS_EMBEDDED)
	@$(MAKE) -s -C cps cps_tracer

build_cps_drivers = $(call step,INJECT,$(@D))selftests/cps/build-drivers.sh $1 $* $(@D) || \
	{ rm -f $@; false; }

.PRECIOUS: $(BUILD)/%/cps-drivers/modules.order $(BUILD)/%/cps-kernels-own/modules.order
$(BUILD)/%/cps-drivers/modules.order: cps/cps_tracer $(CPS_TEST_DRIVERS) | cps-module-%
	$(call build_cps_drivers,sample)

$(BUILD)/%/cps-kernels-own/modules.order: cps/cps_tracer selftests/cps/build-drivers.sh
	$(call build_cps_drivers,kernels-own)

# For the guest's architecture, which need not be ours.
$(TEST_OUT)/guest/cps_tracer: $(patsubst %.c,$(TEST_OUT)/plain/%.o,$(wildcard cps/injector/*.c))
	$(call step,LD,$@)$(CC) -o $@ $^

ifneq ($(call only_cps,$(GUEST_TESTS)),)
GUEST_PREREQS += $(TEST_OUT)/guest/cps_tracer
GUEST_MODULE_PREREQS += $(BUILD)/%/cps-drivers/modules.order
endif
ifneq ($(filter %/cps_drivers_test.sh,$(GUEST_TESTS)),)
GUEST_MODULE_PREREQS += $(BUILD)/%/cps-kernels-own/modules.order
endif

MACHINE_SUITES += selftests/cps/cps_pblk_test.sh selftests/cps/cps_third_party_test.sh
MACHINE_PREREQS += cps/cps_tracer
# A cap on the address space leaves no room for the sanitizers.
UNIT_PREREQS += cps/cps_tracer

.PHONY: test-cps-kernel
test-cps-kernel: cps/cps_tracer
	@scripts/deps.sh kernel vm cps
	@selftests/cps/whole_kernel_test.sh $(ARGS)
