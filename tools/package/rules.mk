# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system

MANUALS := $(addprefix $(BUILD)/man/,xroce.8 xroce-operations.7 xroce-containers.7 \
	xroce-security.7)

# The command looks for its library in ../lib/xroce, and xroce.pc gives that as the run path.
VERBS_DIR := $(PREFIX)/lib/xroce

INSTALLED := $(UNITDIR)/xroce@.service $(VERBS_DIR)/libxroce-verbs.so \
	$(addprefix $(PREFIX)/,bin/xroce bin/xroce-bench lib/pkgconfig/xroce.pc share/man/man8/xroce.8 \
		share/man/man7/xroce-operations.7 share/man/man7/xroce-security.7 \
		share/man/man7/xroce-containers.7 share/bash-completion/completions/xroce)

.PHONY: man driver-table install uninstall deb

man: $(MANUALS)

$(MANUALS): tools/package/manual

# $(call manual,SUMMARY)
define manual
	@mkdir -p $(@D)
	tools/package/manual $(basename $(@F)) '$(1)' <$< | \
		lowdown -s -Tman --out-no-smarty -M title=$(basename $(@F)) \
		-M section=$(subst .,,$(suffix $@)) -M source='xroce $(VERSION)' \
		-M shiftheadinglevelby=-1 | sed '/^\.TH/a .ad l' >$@
endef

$(BUILD)/man/xroce.8: docs/commands.md
	$(call manual,RDMA over RoCE in XDP)

$(BUILD)/man/xroce-operations.7: docs/operations.md
	$(call manual,running xroce in production)

$(BUILD)/man/xroce-containers.7: docs/containers.md
	$(call manual,giving a container a device)

$(BUILD)/man/xroce-security.7: docs/security.md
	$(call manual,what a verbs program can and cannot do)

$(BUILD)/obj/tools/package/driver_table.o: XR_CPPFLAGS += $(LOADER_CPPFLAGS)
$(BUILD)/driver-table: $(call objects,tools/package/driver_table.c loader/port/drivers.c loader/quote.c)
	$(COMPILE) $(LDFLAGS) -o $@ $^

test-programs: $(BUILD)/driver-table

driver-table: $(BUILD)/driver-table
	$< | sed -i -e '/^| Driver |/,/^$$/{/^| Driver |/{r /dev/stdin' -e '};/^|/d}' docs/operations.md

install_data := install -D -m 644

# The library is replaced at one stroke, since any program may be loading it.
install: $(BUILD)/xroce $(BUILD)/xroce-bench $(BUILD)/libxroce-verbs.so $(MANUALS)
	install -D -t '$(DESTDIR)$(PREFIX)/bin' $(BUILD)/xroce $(BUILD)/xroce-bench
	$(install_data) $(BUILD)/libxroce-verbs.so '$(DESTDIR)$(VERBS_DIR)/new'
	mv '$(DESTDIR)$(VERBS_DIR)/new' '$(DESTDIR)$(VERBS_DIR)/libxroce-verbs.so'
	$(call pkg_config_file,$(VERBS_DIR)) | \
		$(install_data) /dev/stdin '$(DESTDIR)$(PREFIX)/lib/pkgconfig/xroce.pc'
	sed 's|@PREFIX@|$(PREFIX)|' tools/package/xroce@.service.in | \
		$(install_data) /dev/stdin '$(DESTDIR)$(UNITDIR)/xroce@.service'
	$(install_data) tools/package/completion.bash \
		'$(DESTDIR)$(PREFIX)/share/bash-completion/completions/xroce'
	$(install_data) -t '$(DESTDIR)$(PREFIX)/share/man/man8' $(filter %.8,$(MANUALS))
	$(install_data) -t '$(DESTDIR)$(PREFIX)/share/man/man7' $(filter %.7,$(MANUALS))

uninstall:
	if [ -z '$(DESTDIR)' ] && grep -qsF '$(VERBS_DIR)/' /etc/ld.so.preload; then \
		'$(PREFIX)/bin/xroce' preload off; fi
	rm -f $(foreach file,$(INSTALLED),'$(DESTDIR)$(file)')
	rm -fd '$(DESTDIR)$(VERBS_DIR)'

# dpkg-buildpackage writes inside and beside its source, so it is given a copy.
deb:
	tools/setup/install-packages build package
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/source
	cp -r $(filter-out build $(firstword $(subst /, ,$(BUILD))) tests,$(wildcard *)) $(BUILD)/deb/source
	cd $(BUILD)/deb/source && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	@ls $(BUILD)/deb/*.deb
