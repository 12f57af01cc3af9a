# SPDX-License-Identifier: GPL-2.0

# Built as a distribution would build it, but with no tail calls: the test names every caller.
$(TEST_OUT)/user_stacks/subject: selftests/analysis/user_stacks/subject.c
	$(call step,CC,$<)$(CC) -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls \
		-D_GNU_SOURCE -Wl,--build-id -pthread -o $@ $<

$(TEST_OUT)/user_stacks/dump: $(TEST_OUT)/plain/selftests/analysis/user_stacks/dump.o \
		$(filter $(BUILD)/obj/reader/trace/% $(BUILD)/obj/reader/util/%,$(READER_OBJECTS))
	$(call step,LD,$@)$(CC) $(CFLAGS) -o $@ $^ $(READER_LIBS)

ifneq ($(call select,selftests/analysis/user_stacks_test.sh),)
ANALYSIS_PREREQS += $(addprefix $(TEST_OUT)/user_stacks/,subject dump) $(TEST_OUT)/guest/compat32
endif
