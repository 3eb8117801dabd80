MACHINE := $(shell $(CC) -dumpmachine)
BPF_ARCH := $(if $(filter aarch64%,$(MACHINE)),arm64,x86)
BPF_LANGUAGE := -target bpf -mcpu=v3 -std=gnu11 -ffreestanding -D__TARGET_ARCH_$(BPF_ARCH) -I. \
	-idirafter /usr/include/$(shell cc -print-multiarch)

GENERATED += $(BUILD)/generated/bprof.skel.h
LDLIBS += -lbpf

$(BUILD)/generated/bprof.bpf.o: $(wildcard bpf/*.[ch] vmlinux/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_LANGUAGE) -O2 -g -fdebug-compilation-dir=. -Wall -Wextra \
		-Wno-unused-parameter -Wno-gnu-variable-sized-type-not-at-end $(WERROR) -c -o $@ bpf/bprof.bpf.c
	llvm-strip -g $@

$(BUILD)/generated/bprof.skel.h: $(BUILD)/generated/bprof.bpf.o
	$(BPFTOOL) gen skeleton $< name bprof_bpf >$@
