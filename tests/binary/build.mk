# Binaries for the tests of src/binary and src/unwind: one program, linked in every way.
SAMPLES := $(BUILD)/samples
LINKERS := bfd gold lld mold
LINK_AS_pie := -pie
LINK_AS_fixed := -no-pie
LINK_AS_static := -static
LINK_AS_shared := -shared
LINK_AS_ibt := -Wl,-z,ibtplt
fixtures: $(foreach linker,$(LINKERS),$(addprefix $(SAMPLES)/$(linker)-,pie fixed static shared)) \
	$(addprefix $(SAMPLES)/,bfd-ibt arm64 go go-stripped go-pie go-lld go-arm64)

$(SAMPLES)/sample.o: tests/binary/samples/sample.c
	@mkdir -p $(@D)
	gcc -O2 -fPIC -c -o $@ $<

define link_sample
$(SAMPLES)/$(1)-%: $(SAMPLES)/sample.o
	gcc -fuse-ld=$(1) $$(LINK_AS_$$*) -o $$@ $$<
endef
$(foreach linker,$(LINKERS),$(eval $(call link_sample,$(linker))))

$(SAMPLES)/arm64: tests/binary/samples/sample.c
	@mkdir -p $(@D)
	$(CLANG) --target=aarch64-linux-gnu -fuse-ld=lld -O2 -fPIC -shared -nostdlib -o $@ $<

GO_BUILD = GOCACHE=$(abspath $(BUILD))/go-cache GOPATH=$(abspath $(BUILD))/go-path GOFLAGS= CC=gcc \
	/usr/bin/go build
GO_AS_go-stripped := -ldflags='-s -w'
GO_AS_go-pie := -buildmode=pie
GO_AS_go-lld := -buildmode=pie -ldflags='-linkmode=external -extldflags=-fuse-ld=lld'
$(addprefix $(SAMPLES)/,go go-stripped go-pie go-lld go-arm64): tests/binary/samples/sample.go
	$(if $(filter %arm64,$@),GOARCH=arm64) $(GO_BUILD) $(GO_AS_$(@F)) -o $@ $<

$(SAMPLES)/debug-frame: tests/binary/samples/sample.c
	@mkdir -p $(@D)
	gcc -O2 -g -gz -fno-asynchronous-unwind-tables -o $@ $<

fixtures: $(SAMPLES)/debug-frame $(BUILD)/seeds/binary
$(BUILD)/seeds/binary: tests/binary/samples/tiny_go.s \
		$(addprefix $(SAMPLES)/,gold-pie lld-shared mold-fixed bfd-ibt arm64 debug-frame)
	rm -rf $@ && mkdir -p $@ && cp $(filter-out $<,$^) $@
	$(CLANG) --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib -static -o $@/go $<
