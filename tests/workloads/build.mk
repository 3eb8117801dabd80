# Programs with a known answer, built as stock binaries are: optimised, without frame pointers.
WORKLOAD_FLAGS := -O2 -g -D_GNU_SOURCE -pthread -fomit-frame-pointer -fno-optimize-sibling-calls \
	-Wall -Wno-unused-result -Wno-return-type $(WORKLOAD_EXTRA)
WORKLOAD_SOURCES := $(filter-out %/plugin.c,$(wildcard tests/workloads/*.c))

fixtures: $(patsubst tests/%.c,$(BUILD)/%,$(WORKLOAD_SOURCES)) \
	$(addprefix $(BUILD)/workloads/,plugin-a.so plugin-b.so halves-static halves-32 relay-fp crunch-fp)

$(BUILD)/workloads/%: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -o $@ $<

$(BUILD)/workloads/%-static: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -static -o $@ $<

$(BUILD)/workloads/%-32: tests/workloads/%.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -m32 -o $@ $<

$(BUILD)/workloads/%-fp: tests/workloads/%.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -fno-omit-frame-pointer -o $@ $<

# The same code at the same offsets, under other names and with frames of another size.
$(BUILD)/workloads/plugin-%.so: tests/workloads/plugin.c tests/workloads/workload.h
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) -shared -fPIC -DINNER=inner_$* -DLOCALS=$(if $(filter a,$*),32,64) -o $@ $<
