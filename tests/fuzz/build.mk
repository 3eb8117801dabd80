# One libFuzzer target a file; scripts/fuzz builds and runs them.
$(BUILD)/libfuzzed.a: $(OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/fuzz-%: $(BUILD)/tests/fuzz/%.o $(BUILD)/libfuzzed.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)
