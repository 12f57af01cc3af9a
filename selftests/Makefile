# SPDX-License-Identifier: GPL-2.0
#
# Finds, builds and runs the tests: see docs/testing.md. The root Makefile
# includes this, so every path here and in selftests/*.mk starts at the root.

ifndef IOTRACE_VERSION
$(error run 'make test' at the root of the checkout)
endif

KERNELS ?= 6.12
# For selftests/guest alone.
GUEST_KERNELS ?= $(KERNELS)
TESTS ?=
ARGS ?=
# How many programs or guests run at once. A selection shows its output as it comes.
JOBS ?= $(if $(TESTS),1,$(shell nproc))
TEST_OUT := $(BUILD)/selftests

# --- Which tests

test_name = $(basename $(notdir $1))
select = $(strip $(foreach t,$(sort $1),$(if $(filter $(or $(TESTS),%),$(call test_name,$t)),$t)))
only_cps = $(strip $(foreach f,$1,$(if $(filter cps%,$(notdir $f)),$f)))
except_cps = $(filter-out $(call only_cps,$1),$1)
programs_of = $(patsubst selftests/%.c,$(TEST_OUT)/%,$1)

UNIT_TESTS := $(call select,$(wildcard selftests/unit/*_test.c selftests/unit/*_test.sh))
RELEASE_TESTS := $(call select,$(wildcard selftests/release/*_test.sh))
GUEST_TESTS := $(call select,$(wildcard selftests/guest/*_test.c selftests/guest/*_test.sh))
ANALYSIS_TESTS := $(call select,$(wildcard selftests/analysis/*_test.sh))

# CPS and iotrace share no code, so a selection from one builds nothing of the other.
WITH_CPS := $(if $(TESTS),$(call only_cps,$(TESTS)),y)
WITH_IOTRACE := $(if $(TESTS),$(call except_cps,$(TESTS)),y)
in_selection = $(if $(WITH_CPS),$(call only_cps,$1)) $(if $(WITH_IOTRACE),$(call except_cps,$1))

# A fragment may add to these. In GUEST_MODULE_PREREQS, % is each kernel's name.
UNIT_PREREQS :=
GUEST_PREREQS :=
GUEST_MODULE_PREREQS :=
ANALYSIS_PREREQS :=
MACHINE_PREREQS :=
MACHINE_SUITES := $(wildcard selftests/machine/*_test.sh)
include $(call in_selection,$(sort $(wildcard selftests/*.mk)))

MACHINE_TESTS := $(call select,$(MACHINE_SUITES))

# --- Building them

HARNESS := $(TEST_OUT)/include/kselftest_harness.h
TEST_CFLAGS := $(READER_CFLAGS) -Icps -Icps/injector -Iselftests -isystem $(TEST_OUT)/include \
	-O1 -g -fno-omit-frame-pointer
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

# The harness allows a test 30 seconds, which is little for an emulated machine,
# and its fixtures define functions that have no prototypes.
$(HARNESS):
	$(call step,GEN,$@)from=$$(scripts/kernel-source.sh 6.12 \
		$(addprefix tools/testing/selftests/,kselftest.h kselftest_harness.h)) && \
	cp "$$from/tools/testing/selftests/kselftest.h" $(@D) && \
	sed -e 's/^\(#define TEST_TIMEOUT_DEFAULT\) .*/\1 180/' \
		-e '$$a#pragma GCC diagnostic ignored "-Wmissing-prototypes"' \
		"$$from/tools/testing/selftests/kselftest_harness.h" >$@

$(TEST_OUT)/flags: FORCE
	$(call remember,$(CC) $(TEST_CFLAGS) $(SANITIZE))

compile_test = $(call step,CC,$<)rm -f $@; $(CC) $(TEST_CFLAGS) $1 -MMD -MP -c -o $@ $<

# In a selection, a file that does not compile matters only if the link needs it.
$(TEST_OUT)/sanitized/%.o: %.c $(TEST_OUT)/flags | $(HARNESS) $(READER_GENERATED)
	$(call compile_test,$(SANITIZE)) $(if $(TESTS),|| echo "Going on without $<")

$(TEST_OUT)/plain/%.o: %.c $(TEST_OUT)/flags | $(HARNESS)
	$(call compile_test)

sanitized = $(1:%.c=$(TEST_OUT)/sanitized/%.o)
plain = $(1:%.c=$(TEST_OUT)/plain/%.o)
UNIT_LIB := $(wildcard selftests/unit/lib/*.c)
GUEST_LIB := $(wildcard selftests/guest/lib/*.c)
INJECTOR_SOURCES := $(wildcard cps/injector/*.c)

$(TEST_OUT)/sources: FORCE
	$(call remember,$(READER_SOURCES) $(INJECTOR_SOURCES) $(UNIT_LIB) $(GUEST_LIB))

$(TEST_OUT)/reader.a: $(call sanitized,$(filter-out reader/main.c,$(READER_SOURCES)))
$(TEST_OUT)/injector.a: $(call sanitized,$(filter-out %/main.c,$(INJECTOR_SOURCES)))
$(TEST_OUT)/unit.a: $(call sanitized,$(call except_cps,$(UNIT_LIB)))
$(TEST_OUT)/cps_unit.a: $(call sanitized,$(call only_cps,$(UNIT_LIB)))
$(TEST_OUT)/guest.a: $(call plain,$(call except_cps,$(GUEST_LIB)))
$(TEST_OUT)/cps_guest.a: $(call plain,$(call only_cps,$(GUEST_LIB)))

$(TEST_OUT)/%.a: $(TEST_OUT)/sources
	$(call step,AR,$@)rm -f $@; \
		$(AR) qcs $@ $$(for o in $(filter %.o,$^); do [ ! -f $$o ] || echo $$o; done)

LEAK_CHECK := $(call sanitized,scripts/test/leak_check.c)
link_sanitized = $(call step,LD,$@)$(CC) $(SANITIZE) -o $@ $^
link_unit = $(link_sanitized) -Wl,--wrap=_exit
link_guest = $(call step,LD,$@)$(CC) -o $@ $^ -ljson-c -lsqlite3 -luring -laio -lmnl -lz -lm -pthread

# main.c names its commands weakly, which takes nothing out of an archive.
$(TEST_OUT)/iotrace-reader: $(call sanitized,reader/main.c) $(TEST_OUT)/reader.a
	$(call step,LD,$@)$(CC) $(SANITIZE) -o $@ -Wl,--whole-archive $^ -Wl,--no-whole-archive \
		$(READER_LIBS)

$(TEST_OUT)/cps_tracer: $(call sanitized,cps/injector/main.c) $(TEST_OUT)/injector.a
	$(link_sanitized)

UNIT_C := $(filter %.c,$(UNIT_TESTS))
GUEST_C := $(filter %.c,$(GUEST_TESTS))

$(call programs_of,$(call except_cps,$(UNIT_C))): $(TEST_OUT)/%: \
		$(TEST_OUT)/sanitized/selftests/%.o $(LEAK_CHECK) $(TEST_OUT)/unit.a $(TEST_OUT)/reader.a
	$(link_unit) $(READER_LIBS)

$(call programs_of,$(call only_cps,$(UNIT_C))): $(TEST_OUT)/%: \
		$(TEST_OUT)/sanitized/selftests/%.o $(LEAK_CHECK) $(TEST_OUT)/cps_unit.a \
		$(TEST_OUT)/injector.a
	$(link_unit)

$(call programs_of,$(call except_cps,$(GUEST_C))): $(TEST_OUT)/%: \
		$(TEST_OUT)/plain/selftests/%.o $(TEST_OUT)/guest.a
	$(link_guest)

$(call programs_of,$(call only_cps,$(GUEST_C))): $(TEST_OUT)/%: \
		$(TEST_OUT)/plain/selftests/%.o $(TEST_OUT)/cps_guest.a
	$(link_guest)

OBJECT_DIRS := $(wildcard $(TEST_OUT)/plain $(TEST_OUT)/sanitized)
-include $(if $(OBJECT_DIRS),$(shell find $(OBJECT_DIRS) -name '*.d'))

# The unit tests that run a whole program.
UNIT_RUNNERS := $(filter %.sh,$(UNIT_TESTS)) \
	$(if $(UNIT_C),$(shell grep -lE 'IOTRACE_READER|CPS_TRACER' $(UNIT_C)))
GUEST_MODULES := $(if $(call except_cps,$(GUEST_TESTS)),module-%) \
	$(if $(call only_cps,$(GUEST_TESTS)),cps-module-%) $(GUEST_MODULE_PREREQS)

.PHONY: $(patsubst %,build-%-tests,unit release guest analysis machine)
build-unit-tests: $(call programs_of,$(UNIT_C)) $(UNIT_PREREQS) \
	$(if $(call except_cps,$(UNIT_RUNNERS)),$(TEST_OUT)/iotrace-reader) \
	$(if $(call only_cps,$(UNIT_RUNNERS)),$(TEST_OUT)/cps_tracer)
	@:

build-release-tests: $(READER)
	@:

build-guest-tests: $(call programs_of,$(GUEST_C)) $(GUEST_PREREQS) \
	$(if $(call except_cps,$(GUEST_TESTS)),$(READER)) \
	$(foreach k,$(GUEST_KERNELS),$(subst %,$k,$(GUEST_MODULES)))
	@:

build-analysis-tests: $(ANALYSIS_PREREQS) $(READER) $(KERNELS:%=module-%)
	@:

build-machine-tests: $(MACHINE_PREREQS) \
	$(if $(call except_cps,$(MACHINE_TESTS)),$(READER) $(KERNELS:%=module-%))
	@:

# --- Running them

# Groups of scripts/packages/ that only other targets need.
OTHER_GROUPS := lint bench deb arm64 fuzz programs
TEST_GROUPS := $(filter-out $(OTHER_GROUPS),$(call test_name,$(wildcard scripts/packages/*.txt)))

tests_unit = $(call programs_of,$(UNIT_TESTS))
tests_release = $(RELEASE_TESTS)
tests_guest = $(call programs_of,$(GUEST_TESTS))
tests_analysis = $(ANALYSIS_TESTS)
tests_machine = $(MACHINE_TESTS)

# The long ones start first, so that the short ones fill the gaps at the end.
KINDS_test := guest analysis unit release
KINDS_test-all := guest machine analysis unit release
TEST_TARGETS := test test-all $(KINDS_test-all:%=test-%)

# A second make, because the libraries are looked for while the Makefile is read.
.PHONY: $(TEST_TARGETS)
test-all: KERNELS = 6.1 6.12
# Each emulated CPU gets a thread, so that they race, and one guest gets the whole host.
test-all: export ACCEL ?= mttcg
test-all: JOBS = 1
$(TEST_TARGETS): KINDS = $(or $(KINDS_$@),$(@:test-%=%))
$(TEST_TARGETS):
	$(foreach t,$(TESTS),$(if $(filter $t,$(call test_name,$(foreach k,$(KINDS),$(tests_$k)))),,\
		$(error '$@' has no test named '$t': see selftests/)))
	@scripts/deps.sh $(TEST_GROUPS)
	@$(MAKE) $(PARALLEL) KERNELS='$(KERNELS)' \
		$(foreach k,$(KINDS),$(if $(strip $(tests_$k)),build-$k-tests)) FORCE
	@BUILD=$(abspath $(BUILD)) READER=$(abspath $(READER)) KERNELS='$(KERNELS)' \
		GUEST_KERNELS='$(GUEST_KERNELS)' JOBS=$(JOBS) ARGS=$(call shell_quote,$(ARGS)) \
		scripts/test/run.sh $(foreach k,$(KINDS),--$k '$(strip $(tests_$k))')

# --- Slower proofs, which CI leaves out

.PHONY: test-kernels test-arm64 test-install

# iotrace.ko refuses PREEMPT_RT, so nothing there can record.
test-kernels:
	@$(MAKE) test-guest KERNELS=7.3
	@$(MAKE) test-guest KERNELS=6.12-rt TESTS='load_test cps_runtime_test cps_drivers_test'

# The others need x86, the host's own programs in the guest, or a terminal.
ARM64_TESTS := $(addsuffix _test,load classic cache origin paths devices options recording \
	protocol servers survival swap waits cps_runtime)

# A build of its own, against the libraries of the guest's root. The injector runs on the host.
test-arm64: cps/cps_tracer
	@root=$$(scripts/arm64-root.sh) && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) test-guest KERNELS=6.12-arm64 BUILD=$(BUILD)/arm64 \
		TESTS='$(or $(TESTS),$(ARM64_TESTS))' \
		READER=$(BUILD)/arm64/iotrace-reader CC="aarch64-linux-gnu-gcc --sysroot=$$root"

test-install: deb
	@BUILD=$(abspath $(BUILD)) KERNEL=$(KERNEL) selftests/install/run.sh
