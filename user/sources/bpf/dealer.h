/* The timers on every CPU, and the dealing of each round's CPU order to them. */
#pragma once

#include "sources/bpf/programs.h"
#include "sources/events.h"

struct dealer_options {
	int64_t round_ns;
	int timers_per_cpu; /* from dealer_timers_per_cpu() */
	uint32_t seed;

	/* Takes the place of the one timer of the fixed order; or NULL. */
	const struct counted_event *event;
	int64_t event_period;
};

/* One for the fixed order. Otherwise as many as serve well and fit under the file limit. */
int dealer_timers_per_cpu(bool shuffle, int cpu_count, uint64_t file_limit);

struct dealer;

struct dealer *dealer_create(struct programs *programs, const struct dealer_options *options);
void dealer_destroy(struct dealer *dealer);

/* Opens a CPU's timers, in place of any that it had. */
bool dealer_add_cpu(struct dealer *dealer, int cpu, GError **error);
void dealer_remove_cpu(struct dealer *dealer, int cpu);

/* False once the CPU has been offline, even if it is back. Waits for the CPU to answer. */
bool dealer_has_live_timers(const struct dealer *dealer, int cpu);

/* Deals the first rounds, and returns the time, a moment from now, from which none is missed. */
int64_t dealer_begin(struct dealer *dealer);

/* Deals if it is time to, and returns when to call again. */
int64_t dealer_run(struct dealer *dealer);
