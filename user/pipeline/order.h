/* The order in which a step would run under some rules. */
#pragma once

#include "pipeline/rules.h"

/* Two neighbours in a rule, or a fragment's dependency and itself. */
struct precedence {
	int first, second;
	const struct order_rule *rule; /* NULL for a dependency */
};

struct order {
	GArray *precedences; /* of struct precedence: the dependencies, then rule by rule */
	GArray *sequence;    /* of int: every fragment, after all that it has to wait for */
};

/*
 * Keeps every rule and dependency, and then each stage's observed order where it can. Fails on an
 * unknown fragment or a contradiction. The rules must outlive it.
 */
struct order *order_create(const struct pipeline *pipeline, const GPtrArray *rules, GError **error);
void order_destroy(struct order *order);
typedef struct order order_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(order_t, order_destroy)
