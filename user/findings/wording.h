/* Phrases that findings, caveats and the verdict share. The texts are the diagnosis's own. */
#pragma once

#include "base/text.h"
#include "summary/analysis.h"

/* Of the job's time on a CPU. From here on the hypervisor shapes the steps more than the job does.
 */
#define MUCH_STEAL 0.10

#define PERCENT(share) percent_text(share).s
#define DURATION(ns) duration_text((double)(ns)).s

/* A name that fits in a sentence. It has no backticks, which mark a command that we recommend. */
const char *short_name(struct diagnosis *diagnosis, const char *name);

/* "thread 42 (solver)", or "rank 3 (thread 42, solver)" for the first thread of a rank. */
const char *thread_in_words(struct diagnosis *diagnosis, const struct place *place);

/* " in f and g", or "" if there are no functions. */
const char *in_functions(struct diagnosis *diagnosis, const GArray *functions);

/* Makes a sentence of a clause. */
const char *as_sentence(struct diagnosis *diagnosis, const char *clause);

/* " They wait most in f, in read.", or "" if that is not known. */
const char *where_blocked(struct diagnosis *diagnosis, const char *lead);

/* Of a job whose steps have no steady straggler. */
const char *about_slow_steps(struct diagnosis *diagnosis);
const char *about_waiting(struct diagnosis *diagnosis);

const char *about_short_run(struct diagnosis *diagnosis);

/* Each is NULL unless that is the case. */
const char *why_no_samples(const struct analysis *analysis);
const char *why_none_pass_filters(const struct analysis *analysis);

/* Adds a sentence to a caveat's text. */
void say(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
