# SPDX-License-Identifier: GPL-2.0

obj-m := iotrace.o

iotrace-y := $(addprefix module/, main.o netlink.o session.o hook.o channel.o clock.o filter.o \
	tasks.o names.o paths.o meta.o syscalls.o call.o classic.o vfs.o fsync.o async.o pagecache.o block.o \
	extent.o devices.o waits.o stacks.o reclaim.o snapshots.o)

ccflags-y := -I$(obj) -DIOTRACE_VERSION='"$(or $(IOTRACE_VERSION),unknown)"'
# PUBLIC_HOOK() relies on these to refuse a function whose parameters have changed.
ccflags-y += -Werror=incompatible-pointer-types -Werror=int-conversion
# Nothing may trace the tracer: it would run inside our hooks.
ccflags-remove-y := $(CC_FLAGS_FTRACE)

quiet_cmd_features = PROBE   $@
      cmd_features = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) \
		     $(KBUILD_CFLAGS) -DMODULE >$@

$(obj)/kernel_features.h: $(src)/module/features.sh FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(iotrace-y)): $(obj)/kernel_features.h

targets += kernel_features.h
clean-files := kernel_features.h
