/* The loader's side of the budget in bpf/probe_budget.h: what a hit costs, and what we cost. */
#pragma once

#include "probes/links.h"
#include "sources/bpf/probe_program.h"

struct probe_budget {
	const struct probe_program *program;
	int64_t marks; /* since the last charge */
	int64_t all_marks;
	bool measured;
	int own_links[2]; /* kept to the end: on 6.1, closing one would hold up other probes */
	int64_t charged_ns;
	int64_t own_cpu_ns;
	int64_t chargeable_ns; /* what earlier charges have left of their limits */
	int64_t *busy_ns; /* for each CPU: the target's time on it, or waiting for it, so far */
};

/* The CPUs' accounts begin empty, so that a short job is held to the budget too. */
void probe_budget_init(struct probe_budget *budget, const struct probe_program *program);
void probe_budget_clear(struct probe_budget *budget, struct links *links);

/* Charges our own CPU time, as far as it was taken from the target. */
void probe_budget_update(struct probe_budget *budget);

/* Whether the CPU on which the group ran out has saved enough for another burst. */
bool probe_budget_affords(const struct probe_budget *budget, const struct probe_group *group);
void probe_budget_forgive(struct probe_budget *budget);
