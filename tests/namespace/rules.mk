# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/tests/namespace/%.bpf.o: tests/namespace/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -idirafter /usr/include/$(shell $(CC) -dumpmachine) -c -o $@ $<

test-programs: $(BUILD)/tests/namespace/bystander.bpf.o

$(BUILD)/tests/namespace/tcx: $(call objects,tests/namespace/tcx.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -lbpf

test-programs fault-programs guest-programs: $(BUILD)/tests/namespace/tcx

FINDERS := $(addprefix $(BUILD)/tests/namespace/,opener veteran overrun-gcc overrun-clang)

$(addprefix $(BUILD)/tests/namespace/,opener veteran): $(BUILD)/%: $(call objects,%.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^

# GCC's runtime is a shared library, and clang's part of the program.
$(BUILD)/tests/namespace/overrun-%: tests/namespace/overrun.c
	@mkdir -p $(@D)
	$* -g -fsanitize=address -o $@ $< -libverbs

test-programs: $(FINDERS)
