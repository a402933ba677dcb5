# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

LOADER_PACKAGES := libbpf libxdp libnl-route-3.0 libnl-genl-3.0 jansson libpcap libcap libisal \
	libsystemd libelf libibverbs zlib
LOADER_OBJECTS := $(call objects,$(wildcard loader/*.c loader/*/*.c))
LOADER_CPPFLAGS = -Iloader $(NETLINK_CPPFLAGS)
LOADER_LIBS = $(shell $(PKG_CONFIG) --libs $(LOADER_PACKAGES))

all: $(BUILD)/xroce

$(LOADER_OBJECTS): XR_CPPFLAGS += $(LOADER_CPPFLAGS)
# -MMD leaves out the skeletons, which are included as system headers.
$(filter $(BUILD)/obj/loader/port/% $(BUILD)/obj/loader/rdma/%,$(LOADER_OBJECTS)): $(SKELETONS)

$(BUILD)/xroce: $(LOADER_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LOADER_LIBS)
