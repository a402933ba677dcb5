# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

$(BUILD)/tests/traffic/traffic: $(call objects,tests/traffic/traffic.c tests/traffic/chains.c \
		tests/verbs/fixture/check.c tests/verbs/fixture/endpoint.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -lcmocka

test-programs: $(BUILD)/tests/traffic/traffic
