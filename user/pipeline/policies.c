#include "pipeline/policies.h"

/* One stage's passes, as struct fragment *, by microbatch. */
struct passes {
	GPtrArray *forward, *backward;
	guint stages_after; /* on the way forward */
	const char *source;
};

struct policy {
	const char *name;
	void (*add_rules)(GPtrArray *rules, const struct passes *passes);
};

static void add_label(GPtrArray *labels, const GPtrArray *fragments, guint index)
{
	if (index < fragments->len)
		g_ptr_array_add(labels,
				g_strdup(((struct fragment *)fragments->pdata[index])->label));
}

/* `ahead` forward passes, and then a forward and a backward one in turn. */
static void add_alternating(GPtrArray *rules, const struct passes *passes, guint ahead)
{
	GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < ahead + passes->forward->len; i++) {
		add_label(labels, passes->forward, i);
		if (i >= ahead)
			add_label(labels, passes->backward, i - ahead);
	}
	rules_add(rules, passes->source, 0, labels);
}

static void add_serial(GPtrArray *rules, const struct passes *passes)
{
	add_alternating(rules, passes, 0);
}

static void add_1f1b(GPtrArray *rules, const struct passes *passes)
{
	add_alternating(rules, passes, passes->stages_after);
}

/* Programs differ in the order of their backward passes, and GPipe allows any. */
static void add_gpipe(GPtrArray *rules, const struct passes *passes)
{
	guint count = passes->forward->len;

	for (guint i = 0; i < count; i++) {
		GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);

		for (guint forward = i ? count - 1 : 0; forward < count; forward++)
			add_label(labels, passes->forward, forward);
		add_label(labels, passes->backward, i);
		rules_add(rules, passes->source, 0, labels);
	}
}

static const struct policy policies[] = {
	{ "gpipe", add_gpipe },
	{ "1f1b", add_1f1b },
	{ "serial", add_serial },
};

const struct policy *policy_named(const char *name, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(policies); i++)
		if (g_ascii_strcasecmp(name, policies[i].name) == 0)
			return &policies[i];
	fail_usage(error, "there is no --policy %s; choose gpipe, 1f1b or serial", name);
	return NULL;
}

static int by_microbatch(const void *first, const void *second)
{
	const struct fragment *const *a = first, *const *b = second;

	return COMPARE((*a)->microbatch, (*b)->microbatch);
}

static GPtrArray *passes_on(const struct pipeline *pipeline, int lane, const char *name)
{
	GPtrArray *found = g_ptr_array_new();

	for (int i = 0; i < pipeline->count; i++)
		if (pipeline->fragments[i].lane == lane &&
		    g_str_equal(pipeline->fragments[i].name, name))
			g_ptr_array_add(found, &pipeline->fragments[i]);
	g_ptr_array_sort(found, by_microbatch);
	return found;
}

/* The lanes (of int) in the order in which the forward pass reaches them. */
static GArray *way_forward(const struct pipeline *pipeline)
{
	g_autofree bool *reached = g_new0(bool, pipeline->stages->len);
	GArray *lanes = array_of(int);

	for (int i = 0; i < pipeline->count; i++) {
		const struct fragment *fragment = &pipeline->fragments[i];

		if (g_str_equal(fragment->name, FORWARD_NAME) && !reached[fragment->lane]) {
			reached[fragment->lane] = true;
			g_array_append_val(lanes, fragment->lane);
		}
	}
	return lanes;
}

bool policy_add_rules(const struct policy *policy, const struct pipeline *pipeline,
		      GPtrArray *rules, GError **error)
{
	g_autofree char *source = g_strconcat("--policy ", policy->name, NULL);
	g_autoptr(GArray) lanes = way_forward(pipeline);
	guint stages_after = lanes->len;

	if (!lanes->len)
		return fail(error,
			    "%s orders fragments named fwd and bwd, but this pipeline's are like "
			    "%s; rename them, or give --rules",
			    source, pipeline->fragments[0].label);
	array_each(int, lane, lanes) {
		g_autoptr(GPtrArray) forward = passes_on(pipeline, *lane, FORWARD_NAME);
		g_autoptr(GPtrArray) backward = passes_on(pipeline, *lane, BACKWARD_NAME);

		if (forward->len != backward->len)
			return fail(error,
				    "%s needs a bwd for each fwd, but stage %d has %u for %u; mark "
				    "them all, or give --rules",
				    source, g_array_index(pipeline->stages, int32_t, *lane),
				    backward->len, forward->len);
		policy->add_rules(rules,
				  &(struct passes){ forward, backward, --stages_after, source });
	}
	return true;
}
