#include "pipeline/check.h"

struct violations check_steps(const struct pipeline *pipeline, const struct order *order)
{
	struct violations found = { .list = array_of(struct violation) };

	array_each(struct pipeline_step, step, pipeline->steps) {
		const struct order_rule *last_broken = NULL;

		array_each(struct precedence, link, order->precedences) {
			struct violation violation = { step->number, link };

			if (!link->rule || link->rule == last_broken ||
			    step->spans[link->first].begin_ns <= step->spans[link->second].begin_ns)
				continue;
			last_broken = link->rule;
			if (found.count++ < MAX_VIOLATIONS)
				g_array_append_val(found.list, violation);
		}
		found.steps += last_broken != NULL;
	}
	return found;
}
