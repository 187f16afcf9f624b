# `make` builds build/cprof-bpf. `make demo` and `make test` first install what they need.

VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(or $(shell scripts/find-bpftool),bpftool)
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
CFLAGS ?= -O2 -g
# WERROR=1 makes warnings errors. The tests set it; a user's newer compiler must not stop the build.
WERROR ?=

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

PACKAGES := libbpf libdw libelf sqlite3 glib-2.0 jansson zlib liblzma libzstd libmicrohttpd libprotobuf-c \
	ncursesw

# These goals run before the compiler and the libraries are there, so there is nobody to ask.
EARLY_GOALS := setup demo test test-wide test-arm64 coverage clean uninstall
ask = $(if $(filter-out $(EARLY_GOALS),$(or $(MAKECMDGOALS),all)),$(shell $(1)))
PROCESSOR := $(firstword $(subst -, ,$(call ask,$(CC) -dumpmachine)))
# Debian's name for the folders of its headers. A compiler's own may hold a vendor, as clang's does.
TRIPLET := $(PROCESSOR)-linux-gnu
BPF_ARCH := $(if $(filter aarch64,$(PROCESSOR)),arm64,x86)

# Libraries' headers count as system headers, so that warnings are about our code alone.
INCLUDES := -Iuser -Iinclude -isystem $(BUILD)/gen \
	$(patsubst -I%,-isystem %,$(call ask,$(PKG_CONFIG) --cflags $(PACKAGES)))
USER_FLAGS := -std=gnu11 -pthread -D_GNU_SOURCE -DCPROF_VERSION='"$(VERSION)"' $(INCLUDES)
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_$(BPF_ARCH) -Iinclude -Ivmlinux \
	-idirafter /usr/include/$(TRIPLET) -idirafter /usr/$(TRIPLET)/include
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm -pthread

SOURCES := $(sort $(shell find user -mindepth 2 -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/gen/pprof.pb-c.o
# libbpf's linker must meet the maps' definitions before any use of them.
BPF_SOURCES := bpf/maps.bpf.c $(filter-out bpf/maps.bpf.c,$(wildcard bpf/*.bpf.c))
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/gen/cprof.skel.h
ARCHIVE := $(BUILD)/user.a
# The number rises when a call of libcprof changes or goes.
SONAME := libcprof.so.0

.PHONY: all setup demo demo-programs clean
.DELETE_ON_ERROR:

all: $(BUILD)/cprof-bpf $(BUILD)/libcprof.so $(BUILD)/$(SONAME)

setup:
	scripts/install-deps build

# Whatever is compiled without -Werror removes this file, so that a build with it compiles anew.
NO_WARNINGS := $(BUILD)/no-warnings
prepare = mkdir -p $(@D) $(if $(WERROR),,&& rm -f $(NO_WARNINGS))

ifneq ($(WERROR),)
$(OBJECTS) $(BPF_OBJECTS) $(BUILD)/user/main.o $(BUILD)/libcprof.so $(BUILD)/$(SONAME): $(NO_WARNINGS)
$(NO_WARNINGS):
	@mkdir -p $(@D) && touch $@
endif

$(BUILD)/cprof-bpf: $(BUILD)/user/main.o $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

# The first is no link but its own soname, so that a copy of that one file is enough to run with.
$(BUILD)/libcprof.so $(BUILD)/$(SONAME): libcprof/cprof.c include/cprof.h
	@$(prepare)
	$(CC) -Iinclude $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC \
		-Wl,-soname,$(@F) -o $@ $<

$(ARCHIVE): $(OBJECTS)
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/user/%.o: user/%.c
	@$(prepare)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(filter $(BUILD)/user/sources/bpf/%,$(OBJECTS)): $(SKELETON)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: user/output/%.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/gen/pprof.pb-c.o: $(BUILD)/gen/pprof.pb-c.c
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/user/output/pprof.o $(BUILD)/lint/user/output/pprof.c.ok: $(BUILD)/gen/pprof.pb-c.h

# The assembler embeds these, unseen by -MMD.
PAGE_FILES := $(wildcard user/output/page/*)
$(BUILD)/user/output/html.o $(BUILD)/user/output/flame_graph.o: $(PAGE_FILES)

$(BUILD)/bpf/%.o: bpf/%.c
	@$(prepare)
	$(CLANG) $(BPF_FLAGS) $(WARNINGS) -Wno-unused-parameter -MMD -MP -c -o $@ $<

# One linked object: the programs share their maps, and the kernel's BTF is read once.
$(SKELETON): $(BPF_OBJECTS)
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(BUILD)/bpf/cprof.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/bpf/cprof.o name cprof_bpf > $@

# A sub-make, because this one was read before pkg-config and the compiler were installed.
demo:
	@scripts/install-deps build
	@echo "Building $(BUILD)/cprof-bpf; the first time, that takes a minute or two."
	@$(MAKE) $(JOBS) --silent --no-print-directory demo-programs
	@scripts/demo $(BUILD)

demo-programs: all $(BUILD)/demo/solver $(BUILD)/demo/spinner

.PHONY: picture
picture: all $(BUILD)/demo/solver
	$(AS_ROOT) $(BUILD)/cprof-bpf -F 499 -o $(BUILD)/demo/report.html -- $(BUILD)/demo/solver \
		--pin --steps 200 --delay-ms 300 --extra-percent 80 --every 2
	PYTHONPATH=tests/e2e $(PYTHON) -B scripts/picture.py $(BUILD)/demo/report.html docs/report.png

$(BUILD)/demo/solver: tests/workloads/team.c
$(BUILD)/demo/spinner: tests/workloads/spinner.c
$(BUILD)/demo/%:
	@mkdir -p $(@D)
	$(CC) -O2 -D_GNU_SOURCE -pthread -o $@ $<

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d) $(BUILD)/user/main.d
include packaging/packaging.mk
-include tests/tests.mk
