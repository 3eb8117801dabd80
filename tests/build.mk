# unit-tests mirror src/ and are also built with sanitizers. e2e-tests run the built program,
# and slow-tests do so with what takes long to install or run. All find it, and the workloads, in the plain build.
PLAIN_BUILD ?= build
TEST_LANGUAGE := -Itests -DBUILD_DIR='"$(abspath $(PLAIN_BUILD))"' -DSOURCE_DIR='"$(CURDIR)"'
TEST_SUPPORT := $(call objects,$(wildcard tests/support/*.c))
UNIT_TESTS := $(wildcard $(patsubst src/%,tests/%/*_test.c,$(wildcard src/*)))

$(BUILD)/tests/%.o: LANGUAGE += $(TEST_LANGUAGE)
$(BUILD)/tests/%.o: WARNINGS := -Wall
$(BUILD)/tests/%.o: CFLAGS := -O0 -g

$(BUILD)/unit-tests: $(call objects,$(UNIT_TESTS))
$(BUILD)/e2e-tests: $(call objects,$(wildcard tests/e2e/*.c))
$(BUILD)/slow-tests: $(call objects,$(wildcard tests/slow/*.c))
$(BUILD)/unit-tests $(BUILD)/e2e-tests $(BUILD)/slow-tests: $(TEST_SUPPORT) $(OBJECTS)
	$(LINK) -o $@ $^ $(LDLIBS) -lcriterion -lm

# Each build.mk adds the programs and files that its tests read.
.PHONY: fixtures
tests: all fixtures $(BUILD)/unit-tests $(BUILD)/e2e-tests
