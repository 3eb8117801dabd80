$(BUILD)/tests/bench/%.o: CFLAGS := -O2 -g

$(BUILD)/replay: $(BUILD)/tests/bench/replay.o $(OBJECTS)
	$(LINK) -o $@ $^ $(LDLIBS)
