# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

VERBS_OBJECTS := $(call objects,$(wildcard lib/*/*.c))

all: $(BUILD)/libxroce-verbs.so

$(VERBS_OBJECTS): XR_CPPFLAGS += -Ilib $(NETLINK_CPPFLAGS) -fPIC -fno-semantic-interposition -fno-plt

# These run before a sanitizer is ready, and dlsym() must end in a jump, whatever CFLAGS says.
$(call objects,lib/api/dlsym.c lib/api/real.c lib/api/sanitizer.c lib/os/linker.c): \
	override CFLAGS += -O2 -foptimize-sibling-calls -fno-sanitize=all -fno-lto

# Never unloaded: its threads and fork handlers may outlive a dlclose(). The run path lets a
# container have ISA-L beside it.
$(BUILD)/libxroce-verbs.so: $(VERBS_OBJECTS) lib/api/exports.map
	$(COMPILE) $(LDFLAGS) -shared -Wl,-soname,$(@F),-z,defs,-z,nodelete,--hash-style=gnu \
		-Wl,-rpath,'$$ORIGIN',--version-script=lib/api/exports.map -o $@ $(VERBS_OBJECTS)

# $(call pkg_config_file,LIBDIR) prints it for a library in that folder.
pkg_config_file = sed -e 's|@LIBDIR@|$(1)|' -e 's|@VERSION@|$(VERSION)|' lib/xroce.pc.in

all: $(BUILD)/xroce.pc

$(BUILD)/xroce.pc: lib/xroce.pc.in Makefile
	@mkdir -p $(@D)
	$(call pkg_config_file,$${pcfiledir}) >$@
