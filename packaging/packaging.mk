# Installing, the Debian package and the static program; included by the Makefile.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
UNITDIR ?= $(PREFIX)/lib/systemd/system
DEB_FOLDER ?= $(BUILD)
LDCONFIG ?= /sbin/ldconfig
STATIC ?= $(BUILD)/static/cprof-bpf

.PHONY: install uninstall deb static manual

LIBRARY := libcprof.so.$(VERSION)
to_program = "$(DESTDIR)$(BINDIR)/cprof-bpf"
to_header = "$(DESTDIR)$(INCLUDEDIR)/cprof.h"
to_libraries = "$(DESTDIR)$(LIBDIR)"
to_pkg_config = "$(DESTDIR)$(LIBDIR)/pkgconfig/cprof.pc"
to_manual = "$(DESTDIR)$(DATADIR)/man/man1/cprof-bpf.1"
to_unit = "$(DESTDIR)$(UNITDIR)/cprof-bpf.service"
to_completion = "$(DESTDIR)$(DATADIR)/bash-completion/completions/cprof-bpf"

# In place, so that `sudo make install` leaves nothing of root's in the build folder.
fill_in = sed -i $(foreach name,VERSION PREFIX BINDIR LIBDIR INCLUDEDIR,-e 's|@$(name)@|$($(name))|')
# The loader finds a library in /usr/local/lib only through its cache, which is root's. With
# -vNX, ldconfig changes nothing and lists the cache's folders, each under just one of its names.
refresh_cache = $(LDCONFIG) -vNX 2>/dev/null | sed -n 's|^\(/[^:]*\):.*|\1|p' | \
	while read -r folder; do if [ "$$folder" -ef "$(LIBDIR)" ]; then $(LDCONFIG); fi; done
tell_loader = $(if $(DESTDIR)$(filter-out 0,$(shell id -u)),,$(refresh_cache))

install: all
	install -D -m 755 $(BUILD)/cprof-bpf $(to_program)
	install -D -m 644 include/cprof.h $(to_header)
	install -D -m 644 $(BUILD)/$(SONAME) $(to_libraries)/$(LIBRARY)
	ln -sf $(LIBRARY) $(to_libraries)/$(SONAME)
	ln -sf $(SONAME) $(to_libraries)/libcprof.so
	install -D -m 644 packaging/cprof.pc.in $(to_pkg_config)
	install -D -m 644 packaging/cprof-bpf.1.in $(to_manual)
	install -D -m 644 packaging/completion.bash $(to_completion)
	install -D -m 644 packaging/cprof-bpf.service.in $(to_unit)
	$(fill_in) $(to_pkg_config) $(to_manual) $(to_unit)
	$(tell_loader)

uninstall:
	rm -f $(to_program) $(to_header) $(to_pkg_config) $(to_manual) $(to_completion) $(to_unit) \
		$(foreach name,$(LIBRARY) $(SONAME) libcprof.so,$(to_libraries)/$(name))
	$(tell_loader)

deb: all
	CC='$(CC)' MAKE='$(MAKE)' packaging/make-deb $(VERSION) $(DEB_FOLDER)

# The page is committed, because a cross build cannot run the program to ask for its options.
manual: $(BUILD)/cprof-bpf
	$(PYTHON) packaging/manual.py $< packaging/cprof-bpf.1.in

# The static program has the same objects as the other. What packaging/static/ defines comes first,
# so the linker never takes the server or debuginfod's loader from the archive.
STATIC_SOURCES := $(wildcard packaging/static/*.c)
STATIC_LIBS = $(shell $(PKG_CONFIG) --static --libs $(filter-out libmicrohttpd,$(PACKAGES))) \
	-liberty -lm -pthread
WRAPPED := dlopen getpwnam_r getpwuid getpwuid_r initgroups setlocale

static: $(STATIC)

# The linker warns of each call that would load one of the host's libraries into a static program.
$(STATIC): $(STATIC_SOURCES) $(BUILD)/user/main.o $(ARCHIVE)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -static-pie \
		-Wl,--fatal-warnings,--gc-sections,--strip-debug $(WRAPPED:%=-Wl,--wrap=%) \
		-o $@ $^ $(STATIC_LIBS)
