# SPDX-License-Identifier: GPL-2.0
#
# cps_tracer has the kbuild file of each traced directory include this. Each has a
# copy of the runtime, and in any one build exactly one copy must be built.

ifndef cps-probing

cps-here := $(realpath $(dir $(lastword $(MAKEFILE_LIST)))/../..)
cps-directories-under = $(sort $(patsubst %/cps-runtime,%,$(shell \
	find $(realpath $1) -name .git -prune -o -name cps-runtime -prune -print)))

ifdef KBUILD_EXTMOD

# M=: the outermost directory builds it, unless the kernel or another module has it already.
ifeq ($(cps-here),$(firstword $(call cps-directories-under,$(KBUILD_EXTMOD))))
ifeq ($(shell grep -sw cps_enter $(objtree)/Module.symvers $(KBUILD_EXTRA_SYMBOLS)),)
obj-m += cps-runtime/
endif
endif

else ifeq ($(cps-here),$(realpath $(srctree)/lib))

# A whole kernel: lib/ builds it, and builds it in if any traced code is built in.
cps-is-built-in = $(shell MAKEFLAGS= $(MAKE) -rRs -f $(cps-here)/cps-runtime/kbuild/probe.mk src=$1)
cps-built-in := $(CPS_BUILT_IN) $(if $(CONFIG_MODULES),,y) $(if $(CONFIG_MODULES),$(foreach \
	directory,$(call cps-directories-under,$(srctree)),$(call cps-is-built-in,$(directory))))
obj-$(if $(filter y,$(cps-built-in)),y,m) += cps-runtime/

endif
endif
