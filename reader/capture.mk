# SPDX-License-Identifier: GPL-2.0
#
# Without libbpf, recording treats every kernel as one that has no BTF.

ifndef HAVE_LIBBPF
READER_OMIT += reader/capture/btf.c
LEFT_OUT += the check of hooks against the kernel's BTF (libbpf-dev)
endif

# Reading a trace that has user stacks needs no library.
ifndef HAVE_LIBDW
READER_OMIT += reader/capture/user_stacks.c $(wildcard reader/capture/unwind/*.c)
LEFT_OUT += record --stacks (libdw-dev)
endif
