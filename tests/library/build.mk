# Users of the shared library, built as its users would build them.
fixtures: $(BUILD)/library/pull $(BUILD)/library/top_functions

$(BUILD)/library/pull: tests/library/pull.c
$(BUILD)/library/top_functions: examples/top_functions.c
$(BUILD)/library/pull $(BUILD)/library/top_functions: include/bprof/report.h $(BUILD)/libbprof.so
	@mkdir -p $(@D)
	$(CC) -std=c99 -pedantic -Wall -Wextra $(WERROR) -O2 -Iinclude -o $@ $(filter %.c,$^) \
		-L$(BUILD) -lbprof -Wl,-rpath,'$$ORIGIN/..'
