# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#
# Plain `make` only builds. Each folder's rules.mk adds its own targets.

VERSION := 0.2.0
BUILD ?= build

CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
XR_CPPFLAGS := -D_GNU_SOURCE -DXROCE_VERSION='"$(VERSION)"' -Iinclude -isystem $(BUILD)/skel
NETLINK_CPPFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I libnl-route-3.0))
COMPILE = $(CC) -std=gnu11 $(WARNINGS) $(XR_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) -pthread

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

# $(call objects,SOURCES)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

include $(wildcard bpf/rules.mk lib/rules.mk loader/rules.mk kmod/rules.mk tools/*/rules.mk tests/rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

clean:
	rm -rf $(BUILD)
