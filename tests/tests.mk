# Lint and tests; included by the Makefile.

# Debian's own interpreter is the one that sees the python3-* packages.
PYTHON ?= /usr/bin/python3
PYTEST_FLAGS ?=
export CPROF_RUNTIMES ?= $(HOME)/.cache/cprof-bpf/runtimes

.PHONY: test check lint lint-files lint-includes test-unit run-unit test-e2e coverage

# Sub-makes, because the Makefile asks pkg-config for flags before anything has been installed.
test: export WERROR = 1
test:
	scripts/install-deps test
	scripts/install-runtimes
	$(MAKE) $(JOBS) all
	$(MAKE) lint
	$(MAKE) test-unit
	$(MAKE) test-e2e
	$(MAKE) test-instructions
	$(MAKE) test-races
	$(MAKE) test-vm
	$(MAKE) test-verdicts
	$(MAKE) test-runtimes
	@scripts/install-runtimes # once more, so that the run ends with what it left out

# For each edit: lints what differs from the last commit, and runs the unit tests without sanitizers.
CHANGED = $(shell git diff --name-only HEAD; git ls-files --others --exclude-standard)

check:
	@$(MAKE) $(JOBS) --silent --keep-going --output-sync --no-print-directory WERROR=1 \
		UNITS='$(filter-out $(FUZZ_TARGETS),$(UNITS))' all lint-includes run-unit \
		$(patsubst %,$(BUILD)/lint/%.ok,$(filter $(CHANGED),$(LINTED) $(SHELL_SCRIPTS)))

# Lint. One file alone: make build/lint/user/base/text.c.ok

sources_named = $(sort $(shell find user bpf include libcprof examples tests scripts packaging \
	-name '$(1)'))
HEADERS := $(call sources_named,*.h)
SHELL_SCRIPTS := $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' .ci scripts tests packaging)
SHELL_SCRIPTS += packaging/completion.bash
SHELL_STAMPS := $(SHELL_SCRIPTS:%=$(BUILD)/lint/%.ok)
LINTED := $(HEADERS) $(foreach ending,c cpp py,$(call sources_named,*.$(ending)))
LINTED += $(filter %.js %.css,$(PAGE_FILES))

MPI_HEADERS = $(shell mpicc.openmpi --showme:incdirs)
TIDY_FLAGS = $(USER_FLAGS)
$(BUILD)/lint/bpf/%: TIDY_FLAGS = $(BPF_FLAGS)
# A BPF program's signature is given by its hook, whatever it uses of it.
$(BUILD)/lint/bpf/%: TIDY_OPTIONS = --checks=-misc-unused-parameters
# Workloads recurse on purpose, to make deep stacks.
$(BUILD)/lint/tests/workloads/%: TIDY_OPTIONS = --checks=-misc-no-recursion
$(BUILD)/lint/tests/workloads/%.c.ok: TIDY_FLAGS += $(addprefix -isystem ,$(MPI_HEADERS))
$(BUILD)/lint/%.cpp.ok: TIDY_FLAGS = -std=c++20 -Iinclude

stamp = mkdir -p $(@D) && touch $@
define lint_source
clang-format --dry-run --Werror $<
clang-tidy --quiet $(TIDY_OPTIONS) $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
@mkdir -p $(@D) && $(CLANG) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $<
@$(stamp)
endef

lint:
	@$(MAKE) $(JOBS) --silent --keep-going --output-sync --no-print-directory lint-files

lint-files: lint-includes $(LINTED:%=$(BUILD)/lint/%.ok) $(SHELL_STAMPS)

lint-includes:
	$(PYTHON) -B scripts/check_includes.py

$(filter $(BUILD)/lint/user/sources/bpf/%.c.ok,$(LINTED:%=$(BUILD)/lint/%.ok)): $(SKELETON)

$(BUILD)/lint/%.c.ok: %.c .clang-format .clang-tidy
	$(lint_source)

$(BUILD)/lint/%.cpp.ok: %.cpp .clang-format .clang-tidy
	$(lint_source)

# A file is linted again only if it changes, or a header that it includes.
-include $(wildcard $(LINTED:%=$(BUILD)/lint/%.ok.d))

# clang-tidy reads a header with the files that include it.
$(BUILD)/lint/%.h.ok: %.h .clang-format
	clang-format --dry-run --Werror $<
	@$(stamp)

$(BUILD)/lint/%.py.ok: %.py .flake8
	$(PYTHON) -m flake8 $<
	@$(stamp)

$(BUILD)/lint/examples/%.py.ok: examples/%.py .flake8
	$(PYTHON) -m flake8 $<
	$(PYTHON) -m mypy --strict --no-error-summary --cache-dir=$(BUILD)/mypy $<
	@$(stamp)

# A Node.js that is not Debian's does not look for Debian's modules by itself.
DEBIAN_NODE := NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs

$(BUILD)/lint/%.js.ok: %.js user/output/page/.eslintrc.json
	$(DEBIAN_NODE) eslint --format unix $<
	@$(stamp)

$(BUILD)/lint/%.css.ok: %.css scripts/lint-css.js
	$(DEBIAN_NODE) node scripts/lint-css.js $<
	@$(stamp)

$(SHELL_STAMPS): $(BUILD)/lint/%.ok: %
	shellcheck $<
	@$(stamp)

# Unit tests, with the code under test built again under the sanitizers.
# One alone: make test-unit UNITS=text

SANITIZED_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_TARGETS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
UNITS ?= $(patsubst tests/unit/test_%.c,%,$(wildcard tests/unit/test_*.c)) $(FUZZ_TARGETS)
UNIT_SOURCES := $(wildcard tests/unit/*.c)
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(UNIT_SOURCES)))
UNIT_PROGRAMS := $(patsubst %,$(BUILD)/tests/unit/test_%,$(filter-out $(FUZZ_TARGETS),$(UNITS)))
UNIT_RUNS := $(UNIT_PROGRAMS:=.run) \
	$(patsubst %,$(BUILD)/tests/fuzz/%.run,$(filter $(FUZZ_TARGETS),$(UNITS)))

test-unit:
	@$(MAKE) $(JOBS) --keep-going --output-sync --no-print-directory \
		BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZED_CFLAGS)' WERROR=1 run-unit

.PHONY: $(UNIT_RUNS)
run-unit: $(UNIT_RUNS)

# GLib's slice allocator would hide leaks and overruns from ASan.
$(UNIT_RUNS): %.run: %
	G_SLICE=always-malloc G_DEBUG=fatal-warnings $<

$(UNIT_PROGRAMS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/tests/unit/%.o: tests/unit/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(UNIT_SOURCES:%.c=$(BUILD)/%.d)

# End-to-end tests, on the running kernel. Some alone: make test-e2e PYTEST_FLAGS='-k cgroup'

test-e2e: all $(BUILD)/tests/bench/make_recording
	$(AS_ROOT) env CPROF_BUILD=$(BUILD) CPROF_RUNTIMES=$(CPROF_RUNTIMES) CI='$(CI)' $(E2E_ENVIRONMENT) \
		$(PYTHON) -B -m pytest -p no:cacheprovider tests/e2e $(PYTEST_FLAGS)

# The lines that the unit and end-to-end tests run. UNITS and PYTEST_FLAGS narrow it, as above.
# A test may fail because counting slows the program or needs files; its lines count all the same.

COVERED = $(MAKE) $(JOBS) --keep-going --no-print-directory BUILD=$(BUILD)/coverage \
	CFLAGS='-O0 -g --coverage -fprofile-update=atomic'

coverage:
	scripts/install-deps coverage
	$(COVERED) all
	$(AS_ROOT) find $(BUILD)/coverage -name '*.gcda' -delete
	-$(COVERED) run-unit
	-$(COVERED) test-e2e E2E_ENVIRONMENT=GCOV_ERROR_FILE=/dev/null
	gcovr --root . --filter user/ --html-details $(BUILD)/coverage/index.html --txt - \
		$(BUILD)/coverage/user
	@echo "Each line is in $(BUILD)/coverage/index.html."

include tests/fuzz/fuzz.mk
include tests/races/races.mk
include tests/vm/vm.mk
include tests/bench/bench.mk
