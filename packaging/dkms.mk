# SPDX-License-Identifier: GPL-2.0
#
# DKMS puts the kernel's compiler and linker at the end of its one command, so both modules
# must be built under one make.

.PHONY: all
all:
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules
	$(MAKE) -C $(KDIR) M=$(CURDIR)/cps modules
