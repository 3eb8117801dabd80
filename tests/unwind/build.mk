# frames.c, built in every way that changes where its rules come from.
FRAMES := $(BUILD)/workloads/frames
FRAMES_FLAGS = $(filter-out -g,$(WORKLOAD_FLAGS)) -Itests -fPIC
FRAMES_SOURCES := tests/unwind/workloads/frames.c tests/workloads/workload.h
NO_RULES := -fno-asynchronous-unwind-tables
FRAMES_BY_musl := musl-gcc
FRAMES_BY_musl-static := musl-gcc -static
FRAMES_BY_debug-frame := gcc -g $(NO_RULES)
FRAMES_BY_bare := gcc $(NO_RULES)
FRAMES_BY_bare-stripped := clang -s $(NO_RULES)
FRAMES_BY_bare-fp := gcc $(NO_RULES)
FRAMES_OTHERS := $(addprefix $(FRAMES)-,musl musl-static debug-frame bare bare-stripped bare-fp)
GOPHERS := $(addprefix $(BUILD)/workloads/,gopher gopher-stripped gopher-cgo)

fixtures: $(foreach linker,$(LINKERS),$(addprefix $(FRAMES)-$(linker)-,pie fixed static shared)) \
	$(FRAMES_OTHERS) $(GOPHERS) $(BUILD)/workloads/crypto

$(FRAMES).o: $(FRAMES_SOURCES)
	@mkdir -p $(@D)
	gcc $(FRAMES_FLAGS) -c -o $@ $<

define link_frames
$(FRAMES)-$(1)-shared: $(FRAMES)-$(1)-shared.so
	gcc -fuse-ld=$(1) -o $$@ $$(abspath $$<)
$(FRAMES)-$(1)-shared.so: $(FRAMES).o
	gcc -fuse-ld=$(1) -shared -o $$@ $$<
$(addprefix $(FRAMES)-$(1)-,pie fixed static): $(FRAMES)-$(1)-%: $(FRAMES).o
	gcc -fuse-ld=$(1) $$(LINK_AS_$$*) -o $$@ $$<
endef
$(foreach linker,$(LINKERS),$(eval $(call link_frames,$(linker))))

$(FRAMES_OTHERS): $(FRAMES)-%: $(FRAMES_SOURCES)
	@mkdir -p $(@D)
	$(FRAMES_BY_$*) $(FRAMES_FLAGS) $(if $(filter %-fp,$*),-fno-omit-frame-pointer) -o $@ $<

$(BUILD)/workloads/crypto: tests/unwind/workloads/crypto.c tests/workloads/workload.h
	@mkdir -p $(@D)
	gcc $(FRAMES_FLAGS) -o $@ $< -lcrypto

GO_AS_gopher-stripped := $(GO_AS_go-stripped)
$(BUILD)/workloads/gopher-cgo: tests/unwind/workloads/foreign.go
$(GOPHERS): tests/unwind/workloads/gopher.go
	$(GO_BUILD) $(GO_AS_$(@F)) -o $@ $^
