# Fuzzing; included by tests.mk. Each fuzz_NAME.c is a target, with two drivers.
# Under libFuzzer, two at a time: make -j2 fuzz FUZZERS='rules recording' FUZZ_SECONDS=60
# As a seeded test, which is a part of test-unit: make test-unit UNITS=fuzz_rules

FUZZ_SECONDS ?= 600
FUZZERS ?= $(FUZZ_TARGETS:fuzz_%=%)
FUZZ_BUILD := $(BUILD)/fuzz
# Unlike gcc, clang 14 warns of a short initializer within a designated one.
FUZZ_CFLAGS := $(SANITIZED_CFLAGS) -fsanitize=fuzzer-no-link -Wno-missing-field-initializers

FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
FUZZ_DRIVER ?= seeded
FUZZ_SUPPORT := $(patsubst %,$(BUILD)/tests/fuzz/%.o,$(FUZZ_DRIVER) fuzz damage outputs specimens target_memory) \
	$(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/madeup*.c))

.PHONY: fuzz build-fuzzers $(FUZZERS:%=run-fuzzer-%)

fuzz: $(FUZZERS:%=run-fuzzer-%)

$(FUZZERS:%=run-fuzzer-%): run-fuzzer-%: build-fuzzers
	@tests/fuzz/run $(FUZZ_BUILD) $* $(FUZZ_SECONDS)

build-fuzzers:
	@$(MAKE) --silent --no-print-directory BUILD=$(FUZZ_BUILD) CC=$(CLANG) FUZZ_DRIVER=libfuzzer \
		CFLAGS='$(FUZZ_CFLAGS)' LDFLAGS=-fsanitize=fuzzer \
		$(FUZZERS:%=$(FUZZ_BUILD)/tests/fuzz/fuzz_%)

$(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/%): %: %.o $(FUZZ_SUPPORT) $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/tests/fuzz/%.o: tests/fuzz/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tests/fuzz/outputs.o $(BUILD)/lint/tests/fuzz/outputs.c.ok: $(BUILD)/gen/pprof.pb-c.h

-include $(FUZZ_SOURCES:%.c=$(BUILD)/%.d)
