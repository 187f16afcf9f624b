/* The well-known schedules, each written out as rules for the pipeline at hand. */
#pragma once

#include "pipeline/rules.h"

struct policy;

/* Fails with a list of what there is. */
const struct policy *policy_named(const char *name, GError **error);

bool policy_add_rules(const struct policy *policy, const struct pipeline *pipeline,
		      GPtrArray *rules, GError **error);
