# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

TEST_PACKAGES += stacks
MPI_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags ompi-c))
TIDY_FLAGS += $(MPI_CFLAGS)

$(BUILD)/tests/stacks/collectives: tests/stacks/collectives.c
	@mkdir -p $(@D)
	$(COMPILE) $(MPI_CFLAGS) $(LDFLAGS) -o $@ $< $(shell $(PKG_CONFIG) --libs ompi-c)

$(BUILD)/tests/stacks/allreduce: tests/stacks/allreduce.cc
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra $(WERROR) -pthread $(LDFLAGS) -o $@ $< -lgloo -libverbs

test-programs: $(BUILD)/tests/stacks/collectives $(BUILD)/tests/stacks/allreduce

$(BUILD)/tests/stacks/side_by_side: $(call objects,tests/stacks/side_by_side.c \
		tests/verbs/fixture/check.c tests/verbs/fixture/endpoint.c)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -o $@ $^ -libverbs -lcmocka

guest-programs: $(BUILD)/tests/stacks/side_by_side
