# SPDX-License-Identifier: GPL-2.0
#
# `make bench`: see docs/performance.md.

ROWS ?= default
PEERS ?= yes
BENCH_OUT := $(BUILD)/bench
BENCH_CFLAGS := -std=gnu11 -O2 -g -D_GNU_SOURCE $(WARNINGS)
BENCH_PROGRAMS := $(BENCH_OUT)/workload $(BENCH_OUT)/recorder \
	$(if $(filter no,$(PEERS)),,$(BENCH_OUT)/peer $(BENCH_OUT)/peer.bpf.o)

$(BENCH_OUT)/workload: scripts/bench/workload.c
	$(call step,CC,$<)$(CC) $(BENCH_CFLAGS) -o $@ $<

$(BENCH_OUT)/recorder: $(BUILD)/obj/scripts/bench/stored_control.o \
		$(filter-out %/capture/control.o,$(READER_OBJECTS))
	$(call step,LD,$@)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(READER_LIBS)

-include $(BUILD)/obj/scripts/bench/stored_control.d

$(BENCH_OUT)/peer: scripts/bench/peer.c scripts/bench/peer.h
	$(call step,CC,$<)$(CC) $(BENCH_CFLAGS) -o $@ $< -lbpf

$(BENCH_OUT)/peer.bpf.o: scripts/bench/peer.bpf.c scripts/bench/peer.h
	$(call step,BPF,$<)clang -target bpf -O2 -g -Wall -Werror -D__TARGET_ARCH_x86 \
		-idirafter /usr/include/$$($(CC) -print-multiarch) -c -o $@ $<

.PHONY: bench
bench:
	@scripts/deps.sh build kernel vm guest bench
	@$(MAKE) $(PARALLEL) $(READER) module-$(KERNEL) $(BENCH_PROGRAMS)
	@BUILD=$(abspath $(BUILD)) READER=$(abspath $(READER)) KERNEL=$(KERNEL) PEERS=$(PEERS) \
		scripts/bench/run.sh $(ROWS)
