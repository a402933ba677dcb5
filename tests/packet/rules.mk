# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/tests/packet/peer.so: tests/packet/peer.c tests/traffic/connection.c \
		$(addprefix tests/verbs/fixture/,check.c endpoint.c) $(BUILD)/libxroce-verbs.so \
		$(wildcard tests/packet/*.h tests/traffic/*.h tests/verbs/fixture/*.h)
	@mkdir -p $(@D)
	$(COMPILE) -shared -fPIC $(LDFLAGS) -o $@ $(filter %.c,$^) $(VERBS_TEST_LIBS)

$(BUILD)/tests/packet/splitter.bpf.o: tests/packet/splitter.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_CFLAGS) -c -o $@ $<

test-programs: $(addprefix $(BUILD)/tests/packet/,peer.so splitter.bpf.o)

$(BUILD)/tests/packet/acceptor: $(call objects,tests/packet/acceptor.c) $(BUILD)/libxroce-verbs.so
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $(filter %.o,$^) -L$(BUILD) -Wl,-rpath,'$$ORIGIN/../..' \
		-lxroce-verbs -lrdmacm -libverbs

sanitized-programs: $(BUILD)/tests/packet/acceptor
