# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/tests/namespace/%.bpf.o: tests/namespace/%.bpf.c
	@mkdir -p $(@D)
	$(CLANG) -target bpf -O2 -g -idirafter /usr/include/$(shell $(CC) -dumpmachine) -c -o $@ $<

test-programs: $(BUILD)/tests/namespace/bystander.bpf.o
