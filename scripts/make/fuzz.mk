# SPDX-License-Identifier: GPL-2.0
#
# `make fuzz`: see docs/testing.md.

FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst selftests/fuzz/%_fuzz.c,%,$(wildcard selftests/fuzz/*_fuzz.c))
FUZZ_CC ?= clang
FUZZ_OUT := $(BUILD)/fuzz
FUZZ_CFLAGS := $(TEST_CFLAGS) $(SANITIZE)
FUZZED_SOURCES := $(filter $(addprefix reader/,trace/% model/% analysis/% util/% run/flight/% \
	capture/unwind/object.c capture/unwind/walk.c),$(READER_SOURCES))

fuzzed = $(1:%.c=$(FUZZ_OUT)/obj/%.o)

$(FUZZ_OUT)/flags: FORCE
	$(call remember,$(FUZZ_CC) $(FUZZ_CFLAGS))

.PRECIOUS: $(FUZZ_OUT)/obj/%.o $(FUZZ_OUT)/%_fuzz
$(FUZZ_OUT)/obj/%.o: %.c $(FUZZ_OUT)/flags
	$(call step,CC,$<)$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(FUZZ_OUT)/reader.a: $(call fuzzed,$(FUZZED_SOURCES) $(call except_cps,$(UNIT_LIB)))
$(FUZZ_OUT)/injector.a: $(call fuzzed,$(filter-out %/main.c,$(INJECTOR_SOURCES)))
$(FUZZ_OUT)/%.a:
	$(call step,AR,$@)rm -f $@; $(AR) qcs $@ $^

link_fuzzer = $(call step,LD,$@)$(FUZZ_CC) $(SANITIZE) -fsanitize=fuzzer -o $@ $^

$(FUZZ_OUT)/cps_%_fuzz: $(FUZZ_OUT)/obj/selftests/fuzz/cps_%_fuzz.o $(FUZZ_OUT)/injector.a
	$(link_fuzzer)

$(FUZZ_OUT)/%_fuzz: $(FUZZ_OUT)/obj/selftests/fuzz/%_fuzz.o $(FUZZ_OUT)/reader.a
	$(link_fuzzer) $(READER_LIBS)

.PRECIOUS: $(FUZZ_OUT)/cps_%_fuzz
-include $(if $(wildcard $(FUZZ_OUT)/obj),$(shell find $(FUZZ_OUT)/obj -name '*.d'))

# Most inputs earn an error message, so the target's stderr is closed. The sanitizers keep theirs.
run-fuzzer-%: $(FUZZ_OUT)/%_fuzz FORCE
	@mkdir -p $(FUZZ_OUT)/corpus/$*
	@echo "Fuzzing $* for $(FUZZ_SECONDS) s"
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -close_fd_mask=2 \
		-artifact_prefix=$(FUZZ_OUT)/$*- $(FUZZ_OUT)/corpus/$* \
		$(wildcard $(addprefix selftests/fuzz/seeds/,$* $*_fuzz)) \
		>$(FUZZ_OUT)/$*.log 2>&1 || { tail -n 80 $(FUZZ_OUT)/$*.log; false; }
	@echo "$*: $$(tail -n 1 $(FUZZ_OUT)/$*.log)"

# A second make, because the libraries are looked for while the Makefile is read.
.PHONY: fuzz
fuzz:
	@scripts/deps.sh build fuzz
	@$(MAKE) $(PARALLEL) $(FUZZERS:%=run-fuzzer-%)
