# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

BENCH_SOURCES := $(filter-out %.bpf.c,$(wildcard tools/bench/*.c tools/bench/transports/*.c))
BENCH_OBJECTS := $(call objects,$(BENCH_SOURCES))

.PHONY: bench

all: $(BUILD)/xroce-bench

$(BUILD)/xroce-bench: $(BENCH_OBJECTS)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -ljansson -lxdp -lbpf

# Dependency files leave out system headers, as which skeletons count.
$(BENCH_OBJECTS): $(BUILD)/skel/bench.skel.h

$(BUILD)/obj/tools/bench/bench.bpf.o: tools/bench/bench.bpf.c tools/bench/frame.h
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -Wall -Wextra $(WERROR) \
		-idirafter /usr/include/$(shell $(CC) -dumpmachine) -c -o $@ $<

$(BUILD)/skel/bench.skel.h: $(BUILD)/obj/tools/bench/bench.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name bench_bpf >$@

# Not part of `all`, which needs no MPI.
$(BUILD)/xroce-bench-mpi: tools/bench/mpi/pair.c
	@mkdir -p $(@D)
	$(COMPILE) $(MPI_CFLAGS) $(LDFLAGS) -o $@ $< $(shell $(PKG_CONFIG) --libs ompi-c)

# For example: make bench BENCH='veth-64 --runs 3'
bench:
	tools/setup/install-packages build bench guest
	$(MAKE) -j$(shell nproc) all $(BUILD)/xroce-bench-mpi
	@BUILD=$(BUILD) tools/bench/run $(BENCH)
