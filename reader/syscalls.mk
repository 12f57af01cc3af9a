# SPDX-License-Identifier: GPL-2.0
#
# The names of the system calls of the machine that the reader is built for.

SYSCALL_NAMES := $(BUILD)/generated/syscall_names.h
READER_GENERATED += $(SYSCALL_NAMES)
READER_CFLAGS += -I$(dir $(SYSCALL_NAMES))

$(SYSCALL_NAMES):
	$(call step,GEN,$@)$(CC) $(CPPFLAGS) -dM -E -include sys/syscall.h -x c /dev/null >$@.macros && \
		sed -n 's/^.define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p' $@.macros | sort >$@
