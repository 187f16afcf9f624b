/* Matches the steps that several hosts recorded of one job. */
#pragma once

#include "model/job.h"
#include "model/step.h"

/*
 * Leaves in each host's timeline just the steps that all have seen, in one order. Recordings that
 * do not belong together leave no steps, and an error for job_check().
 */
void join_hosts(struct job *job, struct timeline *timeline);
