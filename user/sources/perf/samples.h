/* Makes our records of perf's samples, with what else is known of each process. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"
#include "walker_records.h"

struct sampled;

/* Each of these is for any thread. */
struct sampled *sampled_create(void);
void sampled_destroy(struct sampled *sampled);
void sampled_set_walker(struct sampled *sampled, uint32_t pid, const struct walker *walker);
void sampled_fork(struct sampled *sampled, uint32_t pid, uint32_t parent_pid);

/* After its exec, or its end. */
void sampled_forget(struct sampled *sampled, uint32_t pid);

/*
 * The caller frees the result, in which `who` has only the ids. Records of Python's code go to
 * `out`.
 */
struct sample_record *sampled_take(struct sampled *sampled, const struct perf_event_header *event,
				   GByteArray *out);
