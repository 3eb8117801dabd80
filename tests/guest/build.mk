# What scripts/vm puts in a guest: the tests that need only a shell, and those that alter the machine.
GUEST_TESTS := $(wildcard tests/guest/*.c) $(patsubst %,tests/e2e/%_test.c,time stacks targets lifetimes reasons shedding)
GUEST_WORKLOADS := $(addprefix $(BUILD)/workloads/,halves timed deadlock depths lifetimes relay plugin-a.so plugin-b.so)

.PHONY: guest-files
guest-files: $(BUILD)/guest-tests $(GUEST_WORKLOADS)

$(BUILD)/guest-tests: $(call objects,$(GUEST_TESTS) src/base/base.c tests/support/shell.c tests/support/measure.c)
	$(LINK) -o $@ $^ -lcriterion -ljansson -lm
