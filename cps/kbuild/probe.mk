# SPDX-License-Identifier: GPL-2.0
#
# Prints y if the kernel's directory $(src) builds any instrumented source into
# vmlinux. It is a make of its own, so that the directory's variables stay its own.

cps-probing := y

cps-probe:
	@grep -qs CPS_TRACED $(addprefix $(src)/,$(cps-objects:.o=.c)) /dev/null && echo y || :

include include/config/auto.conf
include $(firstword $(wildcard $(src)/Kbuild) $(src)/Makefile)

cps-objects := $(foreach object,$(filter %.o,$(obj-y) $(lib-y)), \
	$(object) $($(object:.o=-y)) $($(object:.o=-objs)))
