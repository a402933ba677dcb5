# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

GUEST_KERNELS := 6.1 6.12
GUEST_MODULES := $(GUEST_KERNELS:%=guest-modules-%)

.PHONY: guest-programs $(GUEST_MODULES)

test-programs: guest-programs

guest-programs: all $(GUEST_MODULES) $(BUILD)/tests/guest/requests $(BUILD)/tests/guest/peer \
	$(BUILD)/tests/namespace/bystander.bpf.o

# sparse checks each file as it is compiled.
$(GUEST_MODULES): guest_kdir = $(shell BUILD=$(BUILD) tests/guest/kernel $*)/headers
$(GUEST_MODULES): guest-modules-%:
	$(call kbuild,kmod,$(BUILD)/tests/guest/$*/kmod,$(guest_kdir),C=1 CF=-Wsparse-error)
	$(call kbuild,tests/guest/fixture,$(BUILD)/tests/guest/$*/fixture,$(guest_kdir),C=1 CF=-Wsparse-error)

$(BUILD)/obj/tests/guest/requests.o: $(BUILD)/skel/rdma.skel.h
$(BUILD)/obj/tests/guest/requests.o: XR_CPPFLAGS += $(LOADER_CPPFLAGS)
$(BUILD)/tests/guest/requests: $(call objects,tests/guest/requests.c loader/rdma/module.c \
		tests/verbs/fixture/check.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ $(shell $(PKG_CONFIG) --libs cmocka libbpf libnl-genl-3.0)

$(BUILD)/tests/guest/peer: $(call objects,tests/guest/peer.c \
		tests/verbs/fixture/check.c tests/verbs/fixture/endpoint.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -lcmocka
