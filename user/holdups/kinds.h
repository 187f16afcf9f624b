/* The search for each kind of holdup. Only this folder uses it. */
#pragma once

#include "holdups/holdup.h"
#include "holdups/saving.h"

struct search {
	struct analysis *analysis;
	const struct company *company;
	const struct code *code;
	bool *settled;	    /* for each work: it is accounted for, and no late worker's */
	double serial;	    /* the share of the stretch that serial sections take */
	bool steps_time_it; /* then only code that is late by itself adds to what they say */
};

/* Each adds what it finds. They run in this order, and a chain has neither of the others. */
bool find_stage(struct search *search);
void find_serial_section(struct search *search);
void find_late_work(struct search *search);

/* Where steps have timed the serial sections, this finds their code. */
void find_serial_steps(struct analysis *analysis);

/* Adds one, and fills in who did the chosen works and in which code, as far as they ran alone. */
struct holdup *holdup_add(const struct search *search, enum finding_kind kind, const bool *chosen,
			  struct estimate cost);

/* The same for work that costs as much when others work meanwhile, such as a stage's. */
struct holdup *holdup_add_in_company(const struct search *search, enum finding_kind kind,
				     const bool *chosen, struct estimate cost);

static inline bool *no_works(const struct search *search)
{
	return g_new0(bool, search->company->works->len);
}

/* What such work costs, by that many threads side by side, while the other workers wait. */
struct estimate cost_beside_waiting(const struct search *search, const bool *chosen,
				    int64_t threads);

/* Whether each work is by one of these threads. The settled ones have no vote. */
struct vote *vote_on_threads(const struct search *search, const bool *threads);
