/*
 * The transitive closure of "runs before" is kept as a matrix of bits. A rule that it already
 * contradicts is the user's error; a pair from the observed order that it contradicts gives way.
 */
#include "pipeline/order.h"

#define WORD_BITS 64

/* Of a longer contradiction, a message shows the two ends. */
#define SHOWN_LINKS 8

struct closure {
	int count;
	size_t row_words;
	uint64_t *bits;
};

static uint64_t *row_of(const struct closure *closure, int fragment)
{
	return closure->bits + fragment * closure->row_words;
}

static bool precedes(const struct closure *closure, int first, int second)
{
	return row_of(closure, first)[second / WORD_BITS] >> second % WORD_BITS & 1;
}

/* False, and nothing changes, if the opposite holds already. */
static bool put_before(struct closure *closure, int first, int second)
{
	const uint64_t *later = row_of(closure, second);

	if (precedes(closure, second, first))
		return false;
	if (precedes(closure, first, second))
		return true;
	for (int i = 0; i < closure->count; i++) {
		uint64_t *row = row_of(closure, i);

		if ((i != first && !precedes(closure, i, first)) || precedes(closure, i, second))
			continue;
		for (size_t word = 0; word < closure->row_words; word++)
			row[word] |= later[word];
		row[second / WORD_BITS] |= UINT64_C(1) << second % WORD_BITS;
	}
	return true;
}

/* A shortest chain of precedences from `from` to `to`, which the closure has shown to exist. */
static GPtrArray *find_chain(const struct order *order, int count, int from, int to)
{
	g_autofree const struct precedence **onward = g_new0(const struct precedence *, count);
	g_autofree int *distance = g_new0(int, count);
	GPtrArray *chain = g_ptr_array_new();

	distance[to] = 1;
	for (int round = 1; !distance[from]; round++)
		array_each(struct precedence, link, order->precedences)
			if (distance[link->second] == round && !distance[link->first]) {
				distance[link->first] = round + 1;
				onward[link->first] = link;
			}
	for (int at = from; onward[at]; at = onward[at]->second)
		g_ptr_array_add(chain, (void *)onward[at]);
	return chain;
}

static bool fail_contradiction(const struct pipeline *pipeline, const struct order *order,
			       const struct precedence *wanted, GError **error)
{
	const struct fragment *fragments = pipeline->fragments;
	g_autoptr(GPtrArray) chain =
		find_chain(order, pipeline->count, wanted->second, wanted->first);
	g_autoptr(GString) text = g_string_new(fragments[wanted->second].label);
	bool dependent = false;

	for (guint i = 0; i < chain->len; i++) {
		const struct precedence *link = chain->pdata[i];

		dependent |= !link->rule;
		if (i < SHOWN_LINKS / 2 || i + SHOWN_LINKS / 2 >= chain->len)
			g_string_append_printf(text, " -> %s (%s)", fragments[link->second].label,
					       link->rule ? link->rule->source : "dependency");
		else if (i == SHOWN_LINKS / 2)
			g_string_append(text, " -> ...");
	}
	return fail_usage(error, "%s: %s -> %s %s: %s; %s", wanted->rule->source,
			  fragments[wanted->first].label, fragments[wanted->second].label,
			  dependent ? "conflicts with a dependency" : "closes a cycle of rules",
			  text->str,
			  dependent ? "a microbatch keeps its order, so change the rule"
				    : "drop or change one of them");
}

static bool add_rule(const struct pipeline *pipeline, struct order *order, struct closure *closure,
		     const struct order_rule *rule, GError **error)
{
	struct precedence wanted = { NO_FRAGMENT, NO_FRAGMENT, rule };

	for (guint i = 0; i < rule->labels->len; i++) {
		wanted.first = wanted.second;
		wanted.second = pipeline_find(pipeline, rule->labels->pdata[i]);
		if (wanted.second == NO_FRAGMENT)
			return fail_usage(error,
					  "%s: %s is unknown, as the recorded steps have no such "
					  "fragment; name one of their %d, which run from %s to %s",
					  rule->source, (char *)rule->labels->pdata[i],
					  pipeline->count, pipeline->fragments[0].label,
					  pipeline->fragments[pipeline->count - 1].label);
		if (wanted.first == NO_FRAGMENT)
			continue;
		if (!put_before(closure, wanted.first, wanted.second))
			return fail_contradiction(pipeline, order, &wanted, error);
		g_array_append_val(order->precedences, wanted);
	}
	return true;
}

/* Near neighbours first, so that what a rule moves takes as little as possible with it. */
static void keep_observed_order(const struct pipeline *pipeline, struct closure *closure, int lane)
{
	g_autofree int *members = g_new(int, pipeline->count);
	int count = 0;

	for (int i = 0; i < pipeline->count; i++)
		if (pipeline->fragments[i].lane == lane)
			members[count++] = i;
	for (int distance = 1; distance < count; distance++)
		for (int i = 0; i + distance < count; i++)
			put_before(closure, members[i], members[i + distance]);
}

static int by_followers(const void *first, const void *second, void *followers)
{
	return COMPARE(((int *)followers)[*(const int *)second],
		       ((int *)followers)[*(const int *)first]);
}

/* What runs earlier has all the followers of what runs later, and one more. */
static void write_sequence(const struct closure *closure, GArray *sequence)
{
	g_autofree int *followers = g_new0(int, closure->count);

	for (int i = 0; i < closure->count; i++) {
		for (size_t word = 0; word < closure->row_words; word++)
			followers[i] += __builtin_popcountll(row_of(closure, i)[word]);
		g_array_append_val(sequence, i);
	}
	g_array_sort_with_data(sequence, by_followers, followers);
}

struct order *order_create(const struct pipeline *pipeline, const GPtrArray *rules, GError **error)
{
	size_t row_words = pipeline->count / WORD_BITS + 1;
	g_autofree uint64_t *bits = g_new0(uint64_t, row_words * pipeline->count);
	struct closure closure = { pipeline->count, row_words, bits };
	g_autoptr(order_t) order = g_new(struct order, 1);

	*order = (struct order){ array_of(struct precedence), array_of(int) };
	for (int i = 0; i < pipeline->count; i++) {
		struct precedence link = { pipeline->fragments[i].dependency, i, NULL };

		if (link.first != NO_FRAGMENT && put_before(&closure, link.first, i))
			g_array_append_val(order->precedences, link);
	}
	for (guint i = 0; i < rules->len; i++)
		if (!add_rule(pipeline, order, &closure, rules->pdata[i], error))
			return NULL;
	for (guint lane = 0; lane < pipeline->stages->len; lane++)
		keep_observed_order(pipeline, &closure, (int)lane);
	write_sequence(&closure, order->sequence);
	return g_steal_pointer(&order);
}

void order_destroy(struct order *order)
{
	g_array_unref(order->precedences);
	g_array_unref(order->sequence);
	g_free(order);
}
