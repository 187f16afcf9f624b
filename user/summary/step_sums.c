#include "summary/step_sums.h"

#include "base/quantile.h"

#include <string.h>

/* A worker who ran for less, and for a tenth of another, only went from one barrier to the next. */
#define IDLE_WORK_NS (50 * NS_PER_US)
#define IDLE_FACTOR 10

/* On a busy machine an idle worker can take far longer, but hardly a fifth of the one that works.
 */
#define SOLO_FACTOR 5

struct recent_sums {
	struct keyed_memo by_site, pairings;
};

void step_sums_init(struct step_sums *step_sums)
{
	*step_sums = (struct step_sums){ .by_site = keyed_table(g_free),
					 .pairings = keyed_table(g_free),
					 .delays = keyed_table(g_free) };
}

void step_sums_clear(struct step_sums *step_sums)
{
	g_clear_pointer(&step_sums->by_site, g_hash_table_unref);
	g_clear_pointer(&step_sums->pairings, g_hash_table_unref);
	g_clear_pointer(&step_sums->delays, g_hash_table_unref);
	g_clear_pointer(&step_sums->recent, g_free);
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
	enum part largest = PART_RUNNING;

	for (enum part part = 0; part < PART_COUNT; part++)
		if (part_is_shown(part) && judged_ns(part_ns, part) > judged_ns(part_ns, largest))
			largest = part;
	return largest;
}

/* One step, seen by thread, by core or by host. */
struct view {
	struct step_sums *step_sums;
	const struct step *step;
	const struct share *shares; /* all of them, last to arrive first */
	size_t count;
	const struct outcome *outcome;
	int64_t own_span_ns;
	bool slow;
	int block;
	enum part present[PART_COUNT]; /* the parts of which any worker has some */
	int present_count;

	enum kind kind;
	const struct share **groups; /* the last of each thread, core or host, in the same order */
	struct excesses *excesses;   /* of each of those */
	size_t group_count;
};

/* Compares the group in place `rank` with the median of the others. */
static struct lateness lateness_of(const struct view *view, size_t rank)
{
	struct lateness lateness = { .steps = 1 };
	struct middle middle = middle_of_others(view->group_count, rank);
	const struct share *own = view->groups[rank];
	const struct share *a = view->groups[middle.low], *b = view->groups[middle.high];

	for (int part = 0; part < PART_COUNT; part++)
		lateness.part_ns[part] =
			own->row.part_ns[part] - (a->row.part_ns[part] + b->row.part_ns[part]) / 2;
	lateness.late_ns = sum_of_parts(lateness.part_ns);
	return lateness;
}

static void add_lateness(struct lateness *into, const struct lateness *from)
{
	into->steps += from->steps;
	add_sums(into, from, sizeof(*into));
}

static void add_effect(struct effect *into, const struct effect *from)
{
	into->excess_ns += from->excess_ns;
	add_sums(into, from, sizeof(*into));
}

/* What the step would be shorter by without that part: in the last group, or else in all. */
static int64_t gain_without(const struct view *view, enum part part, bool in_all)
{
	uint32_t last = who_of(view->shares, view->kind);
	int64_t new_last_ns = 0;

	for (const struct share *share = view->shares;
	     share < view->shares + view->count && share->work_ns > new_last_ns; share++) {
		bool relieved = in_all || who_of(share, view->kind) == last;

		new_last_ns = MAX(new_last_ns,
				  share->work_ns - (relieved ? share->row.part_ns[part] : 0));
	}
	return view->shares->work_ns - new_last_ns;
}

/*
 * What the last group gains by spending that much less; the runner-up caps it. Running that is
 * spared also spares its share of the time that is taken from a running thread.
 */
static int64_t gain_by_less(const struct view *view, enum part part, int64_t less_ns)
{
	const struct share *last = view->shares;
	double taken_ns = (double)(last->work_ns - own_work_ns(last->row.part_ns));
	double spared_ns = (double)MAX(less_ns, 0);

	if (view->group_count == 1)
		return 0;
	if (part == PART_RUNNING)
		spared_ns += ratio(spared_ns, (double)last->row.part_ns[part]) * taken_ns;
	return MIN((int64_t)spared_ns, last->work_ns - view->groups[1]->work_ns);
}

static int64_t mean_running_ns(const struct view *view)
{
	int64_t sum_ns = 0;

	for (size_t rank = 0; rank < view->group_count; rank++)
		sum_ns += view->groups[rank]->row.part_ns[PART_RUNNING];
	return sum_ns / (int64_t)MAX(view->group_count, 1);
}

static struct effect effect_of_last(const struct view *view, enum part part)
{
	struct effect effect = { .excess_ns = view->excesses->ns[part] };

	effect.gain_ns = part_is_own(part) ? gain_by_less(view, part, effect.excess_ns)
					   : gain_without(view, part, false);
	if (part == PART_RUNNING) {
		int64_t above_mean_ns = view->shares->row.part_ns[part] - mean_running_ns(view);

		effect.shared_gain_ns =
			MIN(effect.gain_ns, gain_by_less(view, part, above_mean_ns));
	}
	return effect;
}

static void add_part(const struct view *view, size_t rank, enum part part,
		     const struct lateness *lateness, struct part_sums *sums)
{
	int64_t part_ns = judged_ns(view->groups[rank]->row.part_ns, part);
	struct effect effect = { .excess_ns = view->excesses[rank].ns[part] };

	if (!part_ns && !effect.excess_ns)
		return;
	if (rank == 0)
		effect = effect_of_last(view, part);
	add_effect(&sums->all, &effect);
	sums->usual_ns += view->group_count > 1 ? part_ns - effect.excess_ns : 0;
	sums->block_excess_ns[view->block] += effect.excess_ns;
	if (rank == 0 && !part_is_own(part))
		sums->common_gain_ns += gain_without(view, part, true);
	if (rank == 0 && view->slow && part == view->outcome->last_part) {
		add_effect(&sums->slow, &effect);
		add_lateness(&sums->in_slow, lateness);
	}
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

static void add_pairing(const struct view *view, size_t rank)
{
	const struct share *share = view->groups[rank];
	struct pairing *pairing =
		keyed_get_again(view->step_sums->pairings, &view->step_sums->recent->pairings,
				key_pair(share->thread->index, share->core), sizeof(*pairing));

	pairing->steps++;
	pairing->behind_ns += MAX(view->excesses[rank].ns[PART_RUNNING], 0);
	for (int part = 0; part < PART_COUNT; part++) {
		pairing->excess_ns[part] += view->excesses[rank].ns[part];
		pairing->part_ns[part] += share->row.part_ns[part];
	}
}

static void add_group(const struct view *view, size_t rank)
{
	const struct share *share = view->groups[rank];
	struct lateness lateness = lateness_of(view, rank);
	int64_t key = site_sums_key(view->step->site, view->outcome->solo, view->kind,
				    who_of(share, view->kind));
	struct site_sums *at_site = keyed_get_again(
		view->step_sums->by_site, &view->step_sums->recent->by_site, key, sizeof(*at_site));

	add_lateness(&at_site->all, &lateness);
	at_site->last_ns += rank == 0 && view->group_count > 1 ? view->step->duration_ns : 0;
	at_site->wait_ns += share->row.wait_ns;
	counted_work_add(&at_site->counted, &share->row.counted);
	at_site->span_ns += view->step->duration_ns;
	at_site->own_span_ns += view->own_span_ns;
	at_site->peers += (int64_t)view->group_count - 1;
	at_site->block_own_span_ns[view->block] += view->own_span_ns;
	for (int place = 0; place < view->present_count; place++) {
		enum part part = view->present[place];

		at_site->part_ns[part] += share->row.part_ns[part];
		add_part(view, rank, part, &lateness, &at_site->by_part[part]);
	}
	add_delay(view, share, share->row.preempted_by, PART_PREEMPTED);
	add_delay(view, share, share->row.interrupted_by, PART_INTERRUPTS);
	if (view->kind == KIND_THREAD && !view->outcome->others_idle)
		add_pairing(view, rank);
}

/* Kinds are taken in their order, so that each has the same groups as the last, or fewer. */
static void group_by(struct view *view, enum kind kind)
{
	size_t count = view->count;

	if (kind == KIND_THREAD)
		for (size_t i = 0; i < count; i++)
			view->groups[i] = &view->shares[i];
	else
		count = shares_first_of_each(view->shares, count,
					     kind == KIND_CPU ? share_core : share_host,
					     view->groups);
	if (count != view->group_count)
		find_excesses(view->groups, count, view->step->serial_ns, view->excesses);
	view->kind = kind;
	view->group_count = count;
}

/* The two longest times that workers spent themselves, whoever came last. */
struct most_work {
	int64_t first_ns, second_ns;
};

static struct most_work most_own_work(const struct share *shares, size_t count)
{
	struct most_work most = { 0 };

	for (size_t i = 0; i < count; i++) {
		int64_t work_ns = own_work_ns(shares[i].row.part_ns);

		most.second_ns = MAX(most.second_ns, MIN(work_ns, most.first_ns));
		most.first_ns = MAX(most.first_ns, work_ns);
	}
	return most;
}

/*
 * What made the last worker late. But a step can be slow for all alike, as under a quota, and then
 * the difference between its workers is only jitter: what counts is what a usual step lacks.
 */
static enum part part_at_fault(const struct view *view, int64_t late_ns, int64_t median_ns)
{
	int64_t half_excess_ns = (view->step->duration_ns - median_ns) / 2;
	struct share_row own = view->shares->row;

	if (view->count == 1)
		return largest_part(own.part_ns);
	if (!view->slow || late_ns >= half_excess_ns)
		return largest_part(view->excesses->ns);
	if (own.part_ns[PART_RUNNING] - median_ns >= half_excess_ns)
		return PART_RUNNING;
	own.part_ns[PART_RUNNING] = half_excess_ns; /* any other part must outweigh this */
	return largest_part(own.part_ns);
}

static void find_outcome(struct view *view, int64_t median_ns, struct outcome *outcome)
{
	struct most_work most = most_own_work(view->shares, view->count);
	int64_t taken_ns = view->shares->work_ns - most.first_ns;

	view->own_span_ns = MAX(view->step->duration_ns - taken_ns, 0);
	outcome->last_thread = view->shares->thread->index;
	outcome->last_core = view->shares->core;
	outcome->late_ns = lateness_of(view, 0).late_ns;
	outcome->last_part = part_at_fault(view, outcome->late_ns, median_ns);
	outcome->solo = view->count > 1 && most.second_ns <= most.first_ns / SOLO_FACTOR;
	outcome->others_idle =
		outcome->solo && most.second_ns <= MIN(IDLE_WORK_NS, most.first_ns / IDLE_FACTOR);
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
	if (!step_sums->recent)
		step_sums->recent = g_new0(struct recent_sums, 1);
	shares_sort_by_work(shares, count);
	g_autofree const struct share **groups = g_new(const struct share *, count);
	g_autofree struct excesses *excesses = g_new(struct excesses, count);
	struct view view = { .step_sums = step_sums,
			     .step = step,
			     .shares = shares,
			     .count = count,
			     .outcome = outcome,
			     .slow = step_is_slow(timeline, step),
			     .block = block,
			     .groups = groups,
			     .excesses = excesses };

	for (enum part part = 0; part < PART_COUNT; part++)
		if (outcome->part_ns[part] || judged_ns(outcome->part_ns, part))
			view.present[view.present_count++] = part;
	for (enum kind kind = KIND_THREAD; kind <= (many_hosts ? KIND_HOST : KIND_CPU); kind++) {
		group_by(&view, kind);
		if (kind == KIND_THREAD)
			find_outcome(&view, timeline_site(timeline, step->site)->median_ns,
				     outcome);
		for (size_t rank = 0; rank < view.group_count; rank++)
			add_group(&view, rank);
	}
}
