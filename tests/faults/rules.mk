# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

FAULT_PROGRAMS := $(addprefix $(BUILD)/tests/faults/,rogue tenant frames caller)

$(BUILD)/tests/faults/rogue: $(call objects,$(addprefix tests/faults/,raw.c fuzz_rings.c fuzz_control.c \
	fuzz_trains.c fuzz_references.c))
$(BUILD)/tests/faults/rogue: LDLIBS += -lisal
$(BUILD)/tests/faults/frames: $(call objects,tests/faults/frame.c tests/faults/fuzz_connection.c \
	tests/traffic/connection.c)
$(BUILD)/tests/faults/frames: LDLIBS += -lbpf -lisal
$(BUILD)/tests/faults/caller: LDLIBS += -lrdmacm
$(FAULT_PROGRAMS): $(BUILD)/tests/faults/%: $(call objects,tests/faults/%.c tests/faults/program.c \
		tests/verbs/fixture/check.c tests/verbs/fixture/endpoint.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -lcmocka $(LDLIBS)

$(BUILD)/tests/faults/neighbour.bpf.o: tests/faults/neighbour.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -c -o $@ $<

.PHONY: fault-programs fuzz soak

fault-programs: all $(FAULT_PROGRAMS) $(BUILD)/tests/traffic/traffic
test-programs: fault-programs
guest-programs: $(BUILD)/tests/faults/neighbour.bpf.o $(BUILD)/tests/traffic/traffic

# The fuzzers of `make test` with a new seed, most for FUZZ_SCALE times as long, and a kill at
# every step of a load.
FUZZ_SCALE ?= 100
SEED ?= $(shell date +%s)
SOAK_SECONDS ?= 600
FAULT_BATS = BUILD=$(BUILD) SEED=$(SEED) bats --tap --timing --show-output-of-passing-tests

fuzz:
	tools/setup/install-packages build test
	$(MAKE) -j$(shell nproc) fault-programs sanitized $(BUILD)/tests/packet/acceptor \
		$(BUILD)/tests/packet/peer.so
	set -e; for test in $(SEEDED_CONNECTION_TESTS); do \
		FUZZ_SCALE=$(FUZZ_SCALE) SEED=$(SEED) $(BUILD)/san/tests/unit/$$test; done
	FUZZ_SCALE=$(FUZZ_SCALE) $(FAULT_BATS) tests/namespace/fuzz.bats
	FUZZ_SCALE=$(FUZZ_SCALE) $(FAULT_BATS) --filter AddressSanitizer tests/namespace/rdmacm.bats
	FUZZ_SCALE=$(FUZZ_SCALE) SEED=$(SEED) BUILD=$(BUILD) /usr/bin/python3 -B -m pytest -q \
		-p no:cacheprovider -k mutated tests/packet/test_mads.py
	KILL_STEPS=all $(FAULT_BATS) --filter 'each step' tests/namespace/faults.bats

soak:
	tools/setup/install-packages build test
	$(MAKE) -j$(shell nproc) fault-programs
	SOAK_SECONDS=$(SOAK_SECONDS) $(FAULT_BATS) tests/soak
