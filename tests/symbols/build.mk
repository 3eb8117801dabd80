NAMED := $(BUILD)/fixtures/symbols
NAMED_SOURCES := tests/symbols/programs

$(BUILD)/unit-tests $(BUILD)/e2e-tests: $(BUILD)/tests/symbols/naming.o

# $(call named,OUTPUT,SOURCE,COMMAND). Each is built in its folder, where split DWARF then lies.
define named
fixtures: $(NAMED)/$(1)
$(NAMED)/$(1): $(NAMED_SOURCES)/$(2)
	@mkdir -p $$(@D)
	cd $$(@D) && $(3) -o $(1) $$(abspath $$<)
endef

BUILD_ID := -Xlinker --build-id
$(eval $(call named,layers,layers.c,gcc -O2 -g))
$(eval $(call named,layers-rebuilt,layers.c,gcc -O2 -g -DSALT=2))
$(eval $(call named,layers-hostile,layers.c,gcc -O2 -DHOSTILE_NAMES))
$(eval $(call named,layers-gold,layers.c,gcc -O2 -g -no-pie -fuse-ld=gold))
$(eval $(call named,layers-lld,layers.c,clang -O2 -g -fuse-ld=lld $(BUILD_ID)))
$(eval $(call named,layers-mold,layers.c,gcc -O2 -g -fuse-ld=mold $(BUILD_ID)))
$(eval $(call named,gcc,templates.cc,g++ -O2 -g))
$(eval $(call named,gcc-fixed,templates.cc,g++ -O2 -g -no-pie))
$(eval $(call named,gcc-lto,templates.cc,g++ -O2 -g -flto))
$(eval $(call named,gcc-split,templates.cc,g++ -O2 -g -gsplit-dwarf))
$(eval $(call named,gcc-split4,templates.cc,g++ -O2 -gdwarf-4 -gsplit-dwarf))
$(eval $(call named,clang,templates.cc,clang++ -O2 -g))
$(eval $(call named,clang-lto,templates.cc,clang++ -O2 -g -flto -fuse-ld=lld))
$(eval $(call named,clang-split,templates.cc,clang++ -O2 -g -gsplit-dwarf -ffunction-sections))
$(eval $(call named,rust,iterators.rs,/usr/bin/rustc -O -g))
$(eval $(call named,rust-v0,iterators.rs,/usr/bin/rustc -O -g -C symbol-mangling-version=v0))
$(eval $(call named,gopher,gopher.go,GOCACHE=$(abspath $(BUILD))/go-cache /usr/bin/go build))
$(eval $(call named,vdso,vdso.S,gcc -shared -nostdlib))

fixtures: $(BUILD)/seeds/kallsyms/kallsyms.txt $(BUILD)/seeds/name_answer/one-place

$(BUILD)/seeds/kallsyms/kallsyms.txt: tests/symbols/kallsyms.txt
	install -D -m 644 $< $@

$(BUILD)/seeds/name_answer/one-place:
	@mkdir -p $(@D)
	printf '\5\3\0\0\0ab12\0\0\1\0\0\0\0\0\0\1\0\0\0\0\0\0\0main\0\0\0\0\0\1\0\0\0a.c\0\7\0\0\0' > $@
