# The program's threads under ThreadSanitizer. One test alone: make test-races PYTEST_FLAGS='-k top'

GLIB_LOCKS := $(shell sed -n 's/^WRAP.[a-z]*, \([a-z_]*\),.*/\1/p' tests/races/glib_locks.c)

.PHONY: test-races run-races
test-races:
	@$(MAKE) $(JOBS) --no-print-directory BUILD=$(BUILD)/races WERROR=1 \
		CFLAGS='-O1 -g -fsanitize=thread' WATCH_LOCKS=1 run-races

# Without random addresses, since GCC 12's sanitizer cannot cope with as many as new kernels use.
run-races: $(BUILD)/cprof-bpf $(BUILD)/canary
	$(AS_ROOT) setarch --addr-no-randomize env CPROF_BUILD=$(BUILD) \
		$(PYTHON) -B -m pytest -p no:cacheprovider tests/e2e/races.py $(PYTEST_FLAGS)

ifdef WATCH_LOCKS
LIBS := $(BUILD)/glib_locks.o $(GLIB_LOCKS:%=-Wl,--wrap=%) -l:libglib-2.0.a -lpcre2-8 \
	$(filter-out -lglib-2.0,$(LIBS))

$(BUILD)/cprof-bpf: | $(BUILD)/glib_locks.o

$(BUILD)/glib_locks.o: tests/races/glib_locks.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/canary: tests/races/canary.c $(BUILD)/glib_locks.o
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $< $(LIBS)
endif
