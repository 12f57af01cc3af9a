# SPDX-License-Identifier: GPL-2.0
#
#   make                        cps_tracer and cps.ko; KDIR= names another kernel
#   make inject FILES=PATTERNS  instrument sources; DIR= says where they are
#   make remove FILES=PATTERNS  restore them; for both, FLAGS=--dry-run changes nothing
#   make lightnvm               fetch lightnvm from Debian's Linux 5.10 into lightnvm/
#   make demo                   follow one write through pblk, in a virtual machine
#   make bench                  what a traced call costs, beside function_graph and printk
#
# The last three need ../scripts. The module's objects are listed in Kbuild.

KDIR ?= /lib/modules/$(shell uname -r)/build
CFLAGS ?= -O2 -g
IOTRACE_VERSION ?= $(or $(shell sed -n 's/^IOTRACE_VERSION := //p' ../Makefile 2>/dev/null),unknown)

MAKEFLAGS += --no-builtin-rules --no-print-directory
# The variables on our command line mean other things to kbuild.
MAKEOVERRIDES :=
.DELETE_ON_ERROR:
.PHONY: all inject remove lightnvm demo bench clean FORCE

all: cps_tracer cps.ko

EMBEDDED := Kbuild cps-tracer.h $(wildcard kbuild/* runtime/*.[ch])

# embedded.c has the assembler read files through -I, which LTO does not pass on.
cps_tracer: $(wildcard injector/*.[ch]) $(EMBEDDED)
	$(CC) -std=gnu11 -D_GNU_SOURCE -DIOTRACE_VERSION='"$(IOTRACE_VERSION)"' -I. -Wall \
		$(CPPFLAGS) $(CFLAGS) -fno-lto $(LDFLAGS) -o $@.$$$$ injector/*.c && mv $@.$$$$ $@

cps.ko: FORCE
	@test -f "$(KDIR)/Makefile" || { \
		echo "There are no kernel headers in $(KDIR): install linux-headers-$$(uname -r)" \
			"(Fedora: kernel-devel), or name another kernel's with KDIR=." \
			"'make demo' and 'make cps_tracer' need none." >&2; exit 1; }
	$(MAKE) -C "$(KDIR)" M="$(CURDIR)" modules

# make -C leaves the caller's directory in PWD.
inject remove: export CALLER := $(PWD)
inject remove: export FILES := $(FILES)
inject remove: export DIR := $(DIR)
inject remove: export KDIR := $(if $(filter file,$(origin KDIR)),,$(abspath $(KDIR)))
inject remove: cps_tracer
	@tools/inject.sh $@ $(FLAGS)

lightnvm:
	@tools/lightnvm.sh lightnvm

demo: cps_tracer
	@demo/demo.sh

bench: cps_tracer
	@bench/bench.sh

clean:
	rm -f cps_tracer cps.ko cps.mod cps.mod.c *.o .*.o .*.cmd runtime/*.o runtime/.*.cmd \
		Module.symvers modules.order
