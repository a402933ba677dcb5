# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

# The kernel's UAPI headers for the host's architecture serve the BPF target too.
BPF_CFLAGS := -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Wshadow $(WERROR) -Iinclude \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch) -D__TARGET_ARCH_$(shell uname -m)

SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/skel/%.skel.h,$(wildcard bpf/*.bpf.c))

# The link step drops DWARF, which would only weigh down the executable.
$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D) $(BUILD)/obj/bpf
	$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -c -o $(BUILD)/obj/bpf/$*.bpf.o $<
	$(BPFTOOL) gen object $@ $(BUILD)/obj/bpf/$*.bpf.o

$(BUILD)/skel/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name xr_$* > $@
