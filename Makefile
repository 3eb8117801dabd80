# make          builds $(BUILD)/bprof
# make tests    builds the test programs and their workloads; scripts/test runs them
# make install, make static and make deb are described in docs/getting-started.md
# A folder with targets or libraries of its own has a build.mk.

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= /usr/sbin/bpftool

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DBPROF_VERSION='"$(VERSION)"' \
	-Isrc -Iinclude -I. -isystem $(BUILD)/generated
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZERS) -fPIC -fvisibility=hidden \
	-fstack-protector-strong -MD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZERS) -pthread -Wl,--as-needed,-z,relro,-z,now $(CFLAGS) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
SOURCES := $(wildcard src/*/*.c)
OBJECTS := $(call objects,$(filter-out src/cli/main.c,$(SOURCES)))

.PHONY: all tests generated install clean
.DELETE_ON_ERROR:
all: $(BUILD)/bprof

include $(wildcard bpf/build.mk src/*/build.mk packaging/build.mk tests/build.mk tests/*/build.mk)

# Headers that a build.mk generates, and adds to GENERATED.
generated: $(GENERATED)

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

$(BUILD)/bprof: $(BUILD)/src/cli/main.o $(OBJECTS)
	$(LINK) -o $@ $^ $(LDLIBS)

install: all
	install -D -m 755 $(BUILD)/bprof $(DESTDIR)$(PREFIX)/bin/bprof

clean:
	rm -rf $(BUILD)

print-%:
	@: $(info $($*))

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d)
