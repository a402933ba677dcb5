# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#
# A test of product code names that code's objects as prerequisites, and any libraries in UNIT_LIBS.

$(BUILD)/tests/unit/%_test: $(BUILD)/obj/tests/unit/%_test.o
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -lcmocka $(UNIT_LIBS)

sanitized-programs: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
