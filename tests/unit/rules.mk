# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/obj/tests/unit/%.o: XR_CPPFLAGS += $(LOADER_CPPFLAGS) -Ilib

$(BUILD)/tests/unit/deadlines_test: $(call objects,lib/cm/deadlines.c)
$(BUILD)/tests/unit/drivers_test: $(call objects,loader/port/drivers.c loader/quote.c)
$(BUILD)/tests/unit/guard_test: $(call objects,lib/os/guard.c)
$(BUILD)/tests/unit/icrc_test: $(call objects,loader/port/crc_tables.c lib/lane/crc.c \
	lib/os/library.c lib/os/linker.c lib/os/log.c)
$(BUILD)/tests/unit/parse_test: $(call objects,loader/cli/parse.c loader/report/value.c)

SEEDED_CONNECTION_TESTS := rc_model_test uc_model_test rc_fuzz_test
$(addprefix $(BUILD)/tests/unit/,$(SEEDED_CONNECTION_TESTS) rc_recovery_test): $(call objects, \
	$(wildcard tests/unit/simulation/*.c) lib/core/regions.c lib/core/scatter.c \
	lib/os/guard.c lib/os/random.c \
	$(patsubst %,lib/rc/%.c,completer congestion replies requester responder))

$(BUILD)/tests/unit/%_test: $(BUILD)/obj/tests/unit/%_test.o
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -lcmocka -lisal -ljansson

sanitized-programs: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
