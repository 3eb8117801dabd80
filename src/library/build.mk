LIBDIR ?= $(PREFIX)/lib
SONAME := libbprof.so.0
LIBRARY_LIBS := -ldw -lelf -liberty -ldeflate -llzma -lzstd -lz -pthread
LIBRARY_PARTS := $(patsubst %,src/%/*.c,base profile binary symbols view recording)

all: $(BUILD)/libbprof.a $(BUILD)/libbprof.so

# One object, with only the parts that are used and no global symbol but the public ones.
$(BUILD)/libbprof.o: $(call objects,$(wildcard src/library/*.c $(LIBRARY_PARTS)))
	rm -f $@.a && $(AR) qcs $@.a $(filter-out $(BUILD)/src/library/%,$^)
	$(CC) -r -nostdlib -o $@ $(filter $(BUILD)/src/library/%,$^) $@.a
	objcopy --localize-hidden $@
	rm $@.a

$(BUILD)/libbprof.a: $(BUILD)/libbprof.o
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/$(SONAME): $(BUILD)/libbprof.o src/library/libbprof.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script,$(word 2,$^),-z,defs \
		-o $@ $< $(LIBRARY_LIBS)

$(BUILD)/libbprof.so: $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

.PHONY: install-library
install: install-library
install-library: $(BUILD)/libbprof.a $(BUILD)/libbprof.so
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include/bprof include/bprof/report.h
	install -D -m 644 -t $(DESTDIR)$(LIBDIR) $(BUILD)/libbprof.a $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(LIBDIR)/libbprof.so
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(LIBRARY_LIBS)|' \
		-e 's|@LIBDIR@|$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))|' src/library/bprof.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(LIBDIR)/pkgconfig/bprof.pc
