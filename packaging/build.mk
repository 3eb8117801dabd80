# What `make install` adds to the program and the library, `make static` and `make deb`.
SHARE := $(BUILD)/share
ZSH_COMPLETIONS ?= $(PREFIX)/share/zsh/site-functions
ARCHITECTURE = $(shell dpkg --print-architecture)
PACKAGE_ROOT := $(abspath $(BUILD))/package/debian/bprof

.PHONY: static deb install-share

$(SHARE)/man1/bprof.1: $(BUILD)/bprof packaging/describe packaging/describe.awk packaging/bprof.1.tail
	packaging/describe $< $(SHARE)

install: install-share
install-share: $(SHARE)/man1/bprof.1
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/man/man1 $(SHARE)/man1/*.1
	install -D -m 644 $(SHARE)/bash $(DESTDIR)$(PREFIX)/share/bash-completion/completions/bprof
	install -D -m 644 $(SHARE)/zsh $(DESTDIR)$(ZSH_COMPLETIONS)/_bprof
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/doc/bprof docs/*.md
	install -D -m 644 LICENSE $(DESTDIR)$(PREFIX)/share/doc/bprof/copyright
	sed 's|@PREFIX@|$(PREFIX)|' packaging/bprof-agent.service.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/systemd/system/bprof-agent.service

# The same objects as bprof. The archives depend on one another, and libdw's on bzip2.
$(BUILD)/bprof-static: $(BUILD)/src/cli/main.o $(OBJECTS) $(BUILD)/packaging/no_dlopen.o
	$(LINK) -static-pie -Wl,--wrap=dlopen,--strip-debug -o $@ $^ \
		-Wl,--start-group $(LDLIBS) -lbz2 -Wl,--end-group

static: $(BUILD)/bprof-static
	@echo '$< needs nothing installed. It leaves out what bprof loads on first use:'
	@echo '  libcurl        so no `bprof agent --push`'
	@echo '  libdebuginfod  so no debug files from DEBUGINFOD_URLS'
	@echo '  libcapstone    so no instructions in `bprof annotate`, and stacks are cut at code'
	@echo '                 that has no unwind tables'

# dpkg-shlibdeps wants to find debian/control, if only an empty one.
deb: all $(SHARE)/man1/bprof.1
	rm -rf $(BUILD)/package
	$(MAKE) -s install DESTDIR=$(PACKAGE_ROOT) PREFIX=/usr \
		LIBDIR=/usr/lib/$(shell $(CC) -print-multiarch) \
		ZSH_COMPLETIONS=/usr/share/zsh/vendor-completions
	strip -D --strip-debug $(PACKAGE_ROOT)/usr/bin/bprof $(PACKAGE_ROOT)/usr/lib/*/libbprof.so.*
	gzip -9n $(PACKAGE_ROOT)/usr/share/man/man1/*
	install -D -m 644 -t $(PACKAGE_ROOT)/DEBIAN packaging/debian/triggers
	install -m 755 packaging/debian/prerm $(PACKAGE_ROOT)/DEBIAN
	touch $(PACKAGE_ROOT)/../control
	libraries=$$(cd $(BUILD)/package && dpkg-shlibdeps -O $(PACKAGE_ROOT)/usr/bin/bprof) && \
	sed -e 's|@VERSION@|$(VERSION)|; s|@ARCHITECTURE@|$(ARCHITECTURE)|' \
		-e "s|@SIZE@|$$(du -sk $(PACKAGE_ROOT)/usr | cut -f1)|; s#@LIBRARIES@#$${libraries#*=}#" \
		packaging/debian/control.in >$(PACKAGE_ROOT)/DEBIAN/control
	chmod -R u=rwX,go=rX $(PACKAGE_ROOT)
	dpkg-deb --root-owner-group -Zgzip --build $(PACKAGE_ROOT) \
		$(BUILD)/bprof_$(VERSION)_$(ARCHITECTURE).deb
