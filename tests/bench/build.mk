$(BUILD)/tests/bench/%.o: CFLAGS := -O2 -g

$(BUILD)/replay $(BUILD)/invent: $(BUILD)/%: $(BUILD)/tests/bench/%.o $(OBJECTS)
	$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/library-calls: $(BUILD)/tests/bench/library_calls.o $(BUILD)/libbprof.so
	$(LINK) -o $@ $< -L$(BUILD) -lbprof -Wl,-rpath,'$$ORIGIN'

# Recordings for the benchmarks, by their threads, stacks and samples. NAME.other.bprof is a second
# run. A part is as much of a large one as the peers can take, and has a NAME.data for perf.
INVENTED := $(BUILD)/invented
shape-small := 8 500 5000
shape-stacks := 8 1000000 1000000
shape-events := 64 200000 12500000
shape-threads := 10000 20000 1000000
shape-stacks-part := 8 20000 20000
shape-events-part := 64 2000 125000
shape-threads-part := 10000 1000 30000

$(INVENTED)/server: tests/bench/invent.c | $(BUILD)/invent
	@mkdir -p $(@D)
	$(BUILD)/invent | $(CC) -shared -nostdlib -x assembler -o $@ -

$(INVENTED)/%.other.bprof: $(INVENTED)/server
	$(BUILD)/invent $(shape-$*) 1 $@

$(INVENTED)/%.bprof: $(INVENTED)/server
	$(BUILD)/invent $(shape-$*) 0 $@

$(INVENTED)/%.other.data: $(INVENTED)/server
	$(BUILD)/invent $(shape-$*) 1 /dev/null $@ $(abspath $<)

$(INVENTED)/%.data: $(INVENTED)/server
	$(BUILD)/invent $(shape-$*) 0 /dev/null $@ $(abspath $<)

$(INVENTED)/%.folded: $(INVENTED)/%.bprof | $(BUILD)/bprof
	$(BUILD)/bprof report $< -o $@ 2>/dev/null

$(INVENTED)/%.pb.gz: $(INVENTED)/%.bprof | $(BUILD)/bprof
	$(BUILD)/bprof report $< -o $@ 2>/dev/null
