#include "summary/step_sums.h"

#include "base/quantile.h"

#include <stdlib.h>
#include <string.h>

/* A worker who ran for less did nothing but go from one barrier to the next. */
#define IDLE_WORK_NS (25 * NS_PER_US)
#define SOLO_FACTOR 10

void step_sums_init(struct step_sums *step_sums)
{
	*step_sums =
		(struct step_sums){ keyed_table(g_free), keyed_table(g_free), keyed_table(g_free) };
}

void step_sums_clear(struct step_sums *step_sums)
{
	g_clear_pointer(&step_sums->by_site, g_hash_table_unref);
	g_clear_pointer(&step_sums->pairings, g_hash_table_unref);
	g_clear_pointer(&step_sums->delays, g_hash_table_unref);
}

/* These structs are a key followed by nothing but sums. */
static void add_sums(void *into, const void *from, size_t size_bytes)
{
	for (size_t i = 1; i < size_bytes / sizeof(int64_t); i++)
		((int64_t *)into)[i] += ((const int64_t *)from)[i];
}

void site_sums_add(struct site_sums *into, const struct site_sums *from)
{
	add_sums(into, from, sizeof(*into));
}

static void merge_table(GHashTable *into, GHashTable *from, size_t size_bytes)
{
	table_each(int64_t, key, from)
		add_sums(keyed_get(into, *key, size_bytes), key, size_bytes);
}

void step_sums_merge(struct step_sums *into, const struct step_sums *from)
{
	merge_table(into->by_site, from->by_site, sizeof(struct site_sums));
	merge_table(into->pairings, from->pairings, sizeof(struct pairing));
	merge_table(into->delays, from->delays, sizeof(struct delay));
}

enum part largest_part(const int64_t *part_ns)
{
	int64_t most_ns = part_ns[PART_BLOCKED] + part_ns[PART_WAKING];
	enum part largest = PART_BLOCKED;

	for (enum part part = 0; part < PART_WAKING; part++) {
		if (part == PART_BLOCKED || part_ns[part] < most_ns + (part != PART_RUNNING))
			continue;
		most_ns = part_ns[part];
		largest = part;
	}
	return largest;
}

/* One step, seen by thread, by core or by host. */
struct view {
	struct step_sums *step_sums;
	const struct step *step;
	const struct share *shares; /* all of them, last to arrive first */
	size_t count;
	enum kind kind;
	const struct share **groups; /* the last of each thread, core or host, in the same order */
	size_t group_count;
	bool solo;
	bool slow;
	int block;
};

static int64_t mean_work_ns(const struct view *view)
{
	int64_t sum_ns = 0;

	for (size_t rank = 0; rank < view->group_count; rank++)
		sum_ns += view->groups[rank]->work_ns;
	return sum_ns / (int64_t)MAX(view->group_count, 1);
}

/* Compares the group in place `rank` with the median of the others. */
static struct lateness compare(const struct view *view, size_t rank)
{
	struct lateness lateness = { .steps = 1 };

	if (view->group_count == 1)
		return lateness;
	struct middle middle = middle_of_others(view->group_count, rank);
	const struct share *own = view->groups[rank];
	const struct share *a = view->groups[middle.low], *b = view->groups[middle.high];

	for (int part = 0; part < PART_COUNT; part++)
		lateness.excess_ns[part] =
			own->row.part_ns[part] - (a->row.part_ns[part] + b->row.part_ns[part]) / 2;
	lateness.late_ns = sum_of_parts(lateness.excess_ns);
	if (rank == 0) { /* the runner-up caps the gain */
		lateness.gain_ns = own->work_ns - view->groups[1]->work_ns;
		lateness.shared_gain_ns = MIN(lateness.gain_ns, own->work_ns - mean_work_ns(view));
	}
	return lateness;
}

static void add_lateness(struct lateness *into, const struct lateness *from)
{
	into->steps += from->steps;
	add_sums(into, from, sizeof(*into));
}

/* A quota stops all of a job's threads, so its part is taken from all; the others from one group.
 */
static int64_t gain_without(const struct view *view, enum part part)
{
	uint32_t last = who_of(view->shares, view->kind);
	int64_t new_last_ns = 0;

	for (const struct share *share = view->shares;
	     share < view->shares + view->count && share->work_ns > new_last_ns; share++) {
		bool relieved = part == PART_THROTTLED || who_of(share, view->kind) == last;

		new_last_ns = MAX(new_last_ns,
				  share->work_ns - (relieved ? share->row.part_ns[part] : 0));
	}
	return view->shares->work_ns - new_last_ns;
}

static void add_delay(const struct view *view, const struct share *share, uint32_t task,
		      enum part part)
{
	if (!task)
		return;
	struct delay *delay = keyed_get(
		view->step_sums->delays,
		delay_key(task, part == PART_INTERRUPTS, view->kind, who_of(share, view->kind)),
		sizeof(*delay));

	delay->taken_ns += share->row.part_ns[part];
}

static void add_pairing(const struct view *view, const struct share *share,
			const struct lateness *lateness)
{
	struct pairing *pairing =
		keyed_get(view->step_sums->pairings, key_pair(share->thread->index, share->core),
			  sizeof(*pairing));

	add_lateness(&pairing->all, lateness);
	pairing->behind_ns += MAX(lateness->late_ns, 0);
	for (int part = 0; part < PART_COUNT; part++)
		pairing->part_ns[part] += share->row.part_ns[part];
}

static void add_group(const struct view *view, size_t rank)
{
	const struct share *share = view->groups[rank];
	struct lateness lateness = compare(view, rank);
	int64_t key =
		site_sums_key(view->step->site, view->solo, view->kind, who_of(share, view->kind));
	struct site_sums *at_site = keyed_get(view->step_sums->by_site, key, sizeof(*at_site));

	add_lateness(&at_site->all, &lateness);
	if (rank == 0 && view->slow)
		add_lateness(&at_site->slow, &lateness);
	at_site->last_ns += rank == 0 && view->group_count > 1 ? view->step->duration_ns : 0;
	at_site->wait_ns += share->row.wait_ns;
	at_site->span_ns += view->step->duration_ns;
	at_site->peers += (int64_t)view->group_count - 1;
	at_site->block_late_ns[view->block] += lateness.late_ns;
	at_site->block_span_ns[view->block] += view->step->duration_ns;
	for (enum part part = 0; part < PART_COUNT; part++) {
		at_site->part_ns[part] += share->row.part_ns[part];
		if (rank == 0 && share->row.part_ns[part])
			at_site->gain_without_ns[part] += gain_without(view, part);
	}
	add_delay(view, share, share->row.preempted_by, PART_PREEMPTED);
	add_delay(view, share, share->row.interrupted_by, PART_INTERRUPTS);
	if (view->kind == KIND_THREAD && !view->solo)
		add_pairing(view, share, &lateness);
}

static void add_view(struct view *view, enum kind kind)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	view->kind = kind;
	view->group_count = 0;
	for (const struct share *share = view->shares; share < view->shares + view->count; share++)
		if (kind == KIND_THREAD ||
		    g_hash_table_add(seen, GUINT_TO_POINTER(who_of(share, kind))))
			view->groups[view->group_count++] = share;
	for (size_t rank = 0; rank < view->group_count; rank++)
		add_group(view, rank);
}

static int by_most_work(const void *first, const void *second)
{
	const struct share *a = first, *b = second;

	return a->work_ns != b->work_ns ? COMPARE(b->work_ns, a->work_ns)
					: COMPARE(a->thread->index, b->thread->index);
}

static int64_t own_work_ns(const struct share *share)
{
	return share->row.part_ns[PART_RUNNING] + share->row.part_ns[PART_BLOCKED];
}

static bool is_solo(const struct share *shares, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (own_work_ns(&shares[i]) > MIN(IDLE_WORK_NS, own_work_ns(shares) / SOLO_FACTOR))
			return false;
	return count > 1;
}

/*
 * What made the last worker late. But a step can be slow for all alike, as under a quota, and then
 * the difference between its workers is only jitter: what counts is what a usual step lacks.
 */
static enum part part_at_fault(const struct view *view, const struct lateness *last,
			       int64_t median_ns)
{
	int64_t half_excess_ns = (view->step->duration_ns - median_ns) / 2;
	struct share_row own = view->shares->row;

	if (view->count == 1)
		return largest_part(own.part_ns);
	if (!view->slow || last->late_ns >= half_excess_ns)
		return largest_part(last->excess_ns);
	if (own.part_ns[PART_RUNNING] - median_ns >= half_excess_ns)
		return PART_RUNNING;
	own.part_ns[PART_RUNNING] = half_excess_ns; /* any other part must outweigh this */
	return largest_part(own.part_ns);
}

void step_sums_add_step(struct step_sums *step_sums, const struct timeline *timeline, size_t index,
			int block, struct share *shares, size_t count, struct outcome *outcome)
{
	const struct step *step = timeline_step(timeline, index);
	bool many_hosts = false;

	*outcome = (struct outcome){ .seen = true, .workers = count };
	for (size_t i = 0; i < count; i++) {
		many_hosts |= shares[i].thread->host != shares->thread->host;
		outcome->wait_ns += shares[i].row.wait_ns;
		for (int part = 0; part < PART_COUNT; part++)
			outcome->part_ns[part] += shares[i].row.part_ns[part];
	}
	if (!count || timeline->source == SOURCE_WINDOW)
		return;
	qsort(shares, count, sizeof(*shares), by_most_work);
	g_autofree const struct share **groups = g_new(const struct share *, count);
	struct view view = { step_sums,
			     step,
			     shares,
			     count,
			     .groups = groups,
			     .block = block,
			     .solo = is_solo(shares, count),
			     .slow = step_is_slow(timeline, step) };

	add_view(&view, KIND_THREAD);
	struct lateness last = compare(&view, 0);

	add_view(&view, KIND_CPU);
	if (many_hosts)
		add_view(&view, KIND_HOST);
	outcome->last_thread = shares->thread->index;
	outcome->last_core = shares->core;
	outcome->last_part =
		part_at_fault(&view, &last, timeline_site(timeline, step->site)->median_ns);
	outcome->solo = view.solo;
	outcome->late_ns = last.late_ns;
	outcome->gain_ns = last.gain_ns;
}
