# SPDX-License-Identifier: GPL-2.0
#
# `make help` lists the targets. The module's objects are listed in Kbuild.

IOTRACE_VERSION := 0.1.0

KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build
READER ?= iotrace-reader
# The guest's, for demo and bench.
KERNEL ?= 6.12

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all cps clean distclean help FORCE

# $(call step,WHAT,FILE)COMMAND: one short line, or with V=1 the command itself.
step = @mkdir -p $(@D); $(if $(V),set -x,printf '  %-7s %s\n' $1 $2);

# $(call kbuild,MODULE,KDIR,OUTPUT)
kbuild = scripts/kbuild.sh $1 "$2" $3 IOTRACE_VERSION=$(IOTRACE_VERSION)

# For a second make: use every processor, unless the user has chosen.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

include scripts/make/reader.mk
include selftests/Makefile
include scripts/make/bench.mk
include scripts/make/fuzz.mk
include scripts/make/install.mk

all: $(READER) iotrace.ko cps

ifneq ($(READER),iotrace-reader)
.PHONY: iotrace-reader
iotrace-reader: $(READER)
endif

# Each KDIR keeps its own objects.
HOST_BUILD = $(BUILD)/kdir$(subst /,-,$(abspath $(KDIR)))

iotrace.ko: FORCE
	+@$(call kbuild,iotrace,$(KDIR),$(HOST_BUILD))
	@cmp -s $(HOST_BUILD)/$@ $@ || cp $(HOST_BUILD)/$@ $@

cps:
	$(MAKE) -C cps KDIR=$(abspath $(KDIR))

# For one of the Debian kernels that scripts/kernel.sh fetches.
module-%: FORCE
	+@kernel=$$(scripts/kernel.sh $*) && $(call kbuild,iotrace,$$kernel/build,$(BUILD)/$*)

cps-module-%: FORCE
	+@kernel=$$(scripts/kernel.sh $*) && $(call kbuild,cps,$$kernel/build,$(BUILD)/$*)

modules-%: module-% $(if $(wildcard cps/Kbuild),cps-module-%) FORCE
	@:

.PHONY: demo
demo:
	@scripts/deps.sh build kernel vm guest
	@$(MAKE) $(PARALLEL) $(READER) module-$(KERNEL)
	@scripts/demo/run.sh $(KERNEL) $(abspath $(BUILD)/$(KERNEL)/iotrace.ko $(READER))

# A second make, because the libraries are looked for while the Makefile is read.
.PHONY: lint format run-lint run-format
lint format:
	@scripts/deps.sh lint $(if $(filter lint,$@),$(TEST_GROUPS))
	@$(MAKE) run-$@

run-lint: $(HARNESS) $(READER_GENERATED)
run-lint run-format:
	@BUILD=$(BUILD) IOTRACE_VERSION=$(IOTRACE_VERSION) \
		LINT_CFLAGS=$(call shell_quote,$(TEST_CFLAGS)) scripts/lint.sh $(@:run-%=%) $(FILES)

clean:
	rm -rf $(BUILD) $(READER) iotrace.ko
	$(MAKE) -C cps clean

distclean: clean
	rm -rf .cache

help:
	@cat scripts/make/help.txt
