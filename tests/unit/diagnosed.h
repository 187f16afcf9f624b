/* For tests of what the diagnosis says about a made-up job. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "diagnosis/diagnosis.h"
#include "madeup.h"
#include "shaped.h"

#include <cmocka.h>

#define assert_within(value, expected, margin)                                                     \
	assert_float_equal(((double)(value)), ((double)(expected)), ((double)(margin)))

struct diagnosis *diagnose_on(const struct madeup *options, int threads);

#define DIAGNOSE(...) diagnose_on(&(struct madeup){ __VA_ARGS__ }, 1)

struct diagnosis *diagnose_shaped(const struct shaped *options);

#define DIAGNOSE_SHAPED(...) diagnose_shaped(&(struct shaped){ __VA_ARGS__ })

const struct straggler *straggler_at(const struct diagnosis *diagnosis, guint index);

/* Checks that there is just one straggler, and what it is. */
const struct straggler *only_straggler(const struct diagnosis *diagnosis, enum kind kind,
				       enum cause cause);

void assert_first_name(const GArray *names, const char *expected);

/* Plays both, and gives the share of the first one's time that the second saves. */
double saving_between(const struct madeup *job, const struct madeup *mended);

/* The same for the job played again without that fault. */
double true_saving(const struct madeup *job, int fault);

/* Likewise without its bursts. */
double true_saving_of_bursts(const struct madeup *job);
