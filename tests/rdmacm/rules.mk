# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/tests/rdmacm/calls: $(call objects,$(wildcard tests/rdmacm/*.c) tests/verbs/fixture/check.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -lrdmacm -libverbs -lcmocka

test-programs: $(BUILD)/tests/rdmacm/calls
