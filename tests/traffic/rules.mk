# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/tests/traffic/traffic: $(call objects,tests/traffic/traffic.c tests/traffic/chains.c \
		tests/verbs/fixture/check.c tests/verbs/fixture/endpoint.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -lcmocka

$(BUILD)/tests/traffic/exchange: $(call objects,$(addprefix tests/,traffic/exchange.c \
		traffic/rounds.c traffic/connection.c verbs/fixture/check.c verbs/fixture/endpoint.c))
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -lcmocka

test-programs: $(BUILD)/tests/traffic/traffic
test-programs fault-programs guest-programs: $(BUILD)/tests/traffic/exchange
