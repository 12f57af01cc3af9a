# SPDX-License-Identifier: GPL-2.0

# It is static, so that a victim takes no faults on libraries.
$(TEST_OUT)/stalls/plant: $(patsubst %.c,$(TEST_OUT)/plain/%.o,$(wildcard selftests/analysis/stalls/*.c))
	$(call step,LD,$@)$(CC) -static -o $@ $^ -luring -laio

ifneq ($(call select,selftests/analysis/stalls_test.sh),)
ANALYSIS_PREREQS += $(TEST_OUT)/stalls/plant
endif

ifneq ($(call select,selftests/machine/stalls_everywhere_test.sh),)
MACHINE_PREREQS += $(TEST_OUT)/stalls/plant
endif
