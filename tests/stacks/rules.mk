# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

TEST_PACKAGES += stacks
MPI_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags ompi-c))
TIDY_FLAGS += $(MPI_CFLAGS)

$(BUILD)/tests/stacks/collectives: tests/stacks/collectives.c
	@mkdir -p $(@D)
	$(COMPILE) $(MPI_CFLAGS) $(LDFLAGS) -o $@ $< $(shell $(PKG_CONFIG) --libs ompi-c)

test-programs: $(BUILD)/tests/stacks/collectives
