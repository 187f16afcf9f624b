/* The threads that work more than their peers, by the account. */
#pragma once

#include "holdups/company.h"

struct busiest {
	int64_t count; /* 0 if none stands out */
	bool *holds;   /* by thread index */

	/* As shares of the stretch: their mean time at work, and that of the busiest other. */
	double busy, next_busy;
};

/* At most `most` of them. */
struct busiest find_busiest(const struct company *company, int64_t most);

static inline void busiest_clear(struct busiest *busiest)
{
	g_clear_pointer(&busiest->holds, g_free);
}

typedef struct busiest busiest_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(busiest_t, busiest_clear)
