# Benchmarks, built with the program's own flags; included by tests.mk.

.PHONY: statistics

# A quicker table: make statistics STATISTICS_FLAGS='--trials 200 --max-workers 8'
statistics: $(BUILD)/tests/bench/statistics
	$< $(STATISTICS_FLAGS)

$(BUILD)/tests/bench/statistics $(BUILD)/tests/bench/make_recording: %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

.PHONY: step-cost

step-cost: $(BUILD)/tests/bench/step_cost
	$< $(BUILD)/step_cost.cprof

.PHONY: marker-cost

marker-cost: $(BUILD)/tests/bench/marker_cost
	$<

$(BUILD)/tests/bench/marker_cost: %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(BUILD)/tests/bench/%.o: tests/bench/%.c
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(wildcard $(BUILD)/tests/bench/*.d)

BENCH = $(AS_ROOT) env CPROF_BUILD=$(BUILD) $(PYTHON) -B

.PHONY: bench

.PHONY: bench-packages
bench-packages:
	scripts/install-deps bench

# One part: make bench BENCH_FLAGS='--parts profiles --targets python3'
bench: bench-packages
	$(MAKE) $(JOBS) all $(BUILD)/tests/bench/replay $(BUILD)/tests/bench/make_recording
	$(BENCH) tests/bench/cost.py $(BENCH_FLAGS)

$(BUILD)/tests/bench/replay $(BUILD)/tests/bench/step_cost: %: %.o $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

.PHONY: scorecard probe-cost

.PHONY: limits
limits: bench-packages all $(BUILD)/tests/bench/make_recording
	$(BENCH) tests/bench/limits.py $(BENCH_FLAGS)

scorecard: all
	$(BENCH) tests/bench/scorecard.py $(BENCH_FLAGS)

.PHONY: prediction
prediction: all
	$(BENCH) tests/bench/prediction.py $(BENCH_FLAGS)

probe-cost: all
	$(BENCH) tests/bench/probe_cost.py $(BENCH_FLAGS)

.PHONY: iterations
iterations: bench-packages all
	$(BENCH) tests/bench/iterations.py $(BENCH_FLAGS)

.PHONY: kills

# One of them again: make kills BENCH_FLAGS='--first 37 --count 1'
kills: all
	$(BENCH) tests/bench/kills.py $(BENCH_FLAGS)

.PHONY: soak

# A shorter one: make soak BENCH_FLAGS='--minutes 5'
soak: all
	scripts/install-deps test
	$(BENCH) tests/bench/soak.py $(BENCH_FLAGS)
