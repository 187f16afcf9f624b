/*
 * No sample says that its thread holds a lock, so three signs narrow it down. The holder runs while
 * another thread waits. It is mostly under the function in which the others wait, since they all
 * run the same code. And it is on the critical path, if its waiters sleep.
 */
#include "account/lock_waits.h"

#include "base/text.h"
#include "model/calltree.h"
#include "model/path.h"
#include "model/rounds.h"

/* A site, or a function of the holder's, with a smaller share is not worth the reader's time. */
#define MIN_NAMED_SHARE 0.15
#define MAX_NAMED 4

/* Someone holds the lock whenever others wait. Samples are not simultaneous, and see less of it. */
#define MIN_HELD_SHARE 0.15

#define MIN_PATH_SAMPLES 20

/* Of the waiting. Fewer may be one unlucky wait. */
#define MIN_SAMPLES 8

/* More than one of two threads that take turns would have by chance. */
#define MIN_HOLDER_SHARE 0.8

/* One thread's samples of one stack, in rounds, while another thread waited for a lock. */
struct meanwhile {
	int64_t key; /* the thread's index and the node */
	double all, on_path;
};

struct survey {
	struct analysis *analysis;
	const struct calltree *tree;
	struct lock_waits *result;
	GHashTable *waiters; /* the threads whose latest sample waited for a lock */
	GHashTable *meanwhile;
	double *waiting, *working; /* by node */
	double all_waiting, asleep, all_working, all_meanwhile, rounds_with_waiters;
};

/* A sum for one name. Equal names are one pointer. */
struct tally {
	int64_t name;
	double weight;
	uint32_t heaviest_node;
	double heaviest;
};

static gboolean is_gone(void *key, G_GNUC_UNUSED void *value, void *context)
{
	const struct job_thread *thread = key;
	const struct round *round = context;

	return thread->host != round->host ||
	       (thread->row.end_ns && thread->row.end_ns < round->start_ns);
}

static void count_waiting(struct survey *survey, const struct sample *sample)
{
	g_hash_table_add(survey->waiters, (void *)sample->thread);
	if (sample->row.state == THREAD_RUNNABLE)
		return;
	survey->result->samples++;
	survey->waiting[sample->node] += sample->row.weight;
	survey->all_waiting += sample->row.weight;
	survey->asleep += sample->row.state == THREAD_BLOCKED ? sample->row.weight : 0;
}

static void count_meanwhile(struct survey *survey, const struct sample *sample)
{
	const struct path *path = job_path(survey->analysis->job, sample->thread->host);
	struct meanwhile *entry = keyed_get(
		survey->meanwhile, key_pair(sample->thread->index, sample->node), sizeof(*entry));

	entry->all += sample->row.weight;
	entry->on_path += path_holds(path, sample->row.time_ns) ? sample->row.weight : 0;
	survey->all_meanwhile += sample->row.weight;
}

/* A holder need be no worker, and may sleep; but most threads that are no workers always do. */
static void count_sample(struct survey *survey, const struct sample *sample)
{
	const struct account *account = survey->analysis->account;
	enum activity activity = sample_activity(&sample->row);
	bool is_worker = account_covers(account, sample), runs = sample->row.state == THREAD_ON_CPU;

	if (activity == ACTIVITY_LOCK && is_worker) {
		count_waiting(survey, sample);
		return;
	}
	g_hash_table_remove(survey->waiters, sample->thread);
	if (activity_waits(activity) || sample->row.state == THREAD_RUNNABLE ||
	    !account_of(account, sample->thread->index)->in_program)
		return;
	if (is_worker && runs) {
		survey->working[sample->node]++;
		survey->all_working++;
	}
	if (g_hash_table_size(survey->waiters) && (is_worker || runs))
		count_meanwhile(survey, sample);
}

static void count_round(void *context, const struct round *round)
{
	struct survey *survey = context;

	g_hash_table_foreach_remove(survey->waiters, is_gone, (void *)round);
	for (size_t i = 0; i < round->count; i++)
		count_sample(survey, &round->samples[i]);
	survey->rounds_with_waiters += g_hash_table_size(survey->waiters) > 0;
}

static bool is_system_code(const struct frame *frame)
{
	return frame->kind == FRAME_KERNEL || frame_is_in_c_library(frame) ||
	       g_str_has_suffix(frame->name, "@plt");
}

/* Or the code of a library of locks. */
static bool is_below_site(const struct frame *frame)
{
	static const char *const prefixes[] = {
		"std::", "<std::", "__gthread_", "tbb::", "GOMP_",
		"gomp_", "__kmp",  "omp_",	 "sync.", "runtime."
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(frame->name, prefixes[i]))
			return true;
	return is_system_code(frame) ||
	       (frame->kind == FRAME_UNNAMED && path_is_library(frame->module));
}

/* The innermost node of a stack that is not to be skipped, or else its leaf. */
static uint32_t innermost(const struct calltree *tree, uint32_t leaf,
			  bool (*skips)(const struct frame *))
{
	for (uint32_t node = leaf; frame_is_code(calltree_frame(tree, node));
	     node = calltree_parent(tree, node))
		if (!skips(calltree_frame(tree, node)))
			return node;
	return leaf;
}

static void tally_add(GHashTable *tallies, const void *name, uint32_t node, double weight)
{
	struct tally *tally = keyed_get(tallies, (intptr_t)name, sizeof(*tally));

	tally->weight += weight;
	if (weight > tally->heaviest) {
		tally->heaviest = weight;
		tally->heaviest_node = node;
	}
}

static int by_weight(const void *first, const void *second)
{
	const struct tally *a = first, *b = second;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->heaviest_node, b->heaviest_node);
}

/* The heaviest, and those others that are worth naming. Their weights become shares. */
static GArray *main_tallies(GHashTable *tallies)
{
	GArray *sorted = array_of(struct tally);
	double all = 0;
	guint kept = 0;

	table_each(struct tally, tally, tallies) {
		g_array_append_vals(sorted, tally, 1);
		all += tally->weight;
	}
	g_array_sort(sorted, by_weight);
	array_each(struct tally, tally, sorted) {
		tally->weight = ratio(tally->weight, all);
		kept += !kept || (tally->weight >= MIN_NAMED_SHARE && kept < MAX_NAMED);
	}
	return g_array_set_size(sorted, kept);
}

static bool changes_memory_map(const struct frame *frame)
{
	static const char *const words[] = { "sys_mmap",   "sys_munmap",  "sys_mprotect",
					     "sys_mremap", "sys_madvise", "sys_brk",
					     "page_fault" };

	for (size_t i = 0; frame->kind == FRAME_KERNEL && i < G_N_ELEMENTS(words); i++)
		if (strstr(frame->name, words[i]))
			return true;
	return false;
}

/* Describes the site by its commonest stack, and notes the functions of that in `below`. */
static void add_site(struct survey *survey, const struct tally *tally, GHashTable *below)
{
	const struct calltree *tree = survey->tree;
	struct diagnosis *diagnosis = survey->analysis->diagnosis;
	uint32_t top = innermost(tree, tally->heaviest_node, is_below_site);
	struct lock_site site = { .share = tally->weight };

	for (uint32_t node = tally->heaviest_node; !site.function;
	     node = calltree_parent(tree, node)) {
		const struct frame *frame = calltree_frame(tree, node);
		const char *name = diagnosis_text(diagnosis, frame->name);

		g_array_append_val(survey->result->frames, name);
		g_hash_table_add(below, (void *)frame->name);
		site.on_memory_map |= changes_memory_map(frame);
		if (node == top) {
			site.function = name;
		} else if (frame->kind != FRAME_KERNEL) {
			site.call = frame->kind == FRAME_UNNAMED ? NULL : name;
			site.call_is_in_libc = site.call && frame_is_in_c_library(frame);
		}
	}
	g_array_append_val(survey->result->sites, site);
}

static GArray *find_sites(const struct survey *survey)
{
	const struct calltree *tree = survey->tree;
	g_autoptr(GHashTable) sites = keyed_table(g_free);

	for (uint32_t node = 0; node < tree->nodes->len; node++)
		if (survey->waiting[node])
			tally_add(sites,
				  calltree_frame(tree, innermost(tree, node, is_below_site))->name,
				  node, survey->waiting[node]);
	return main_tallies(sites);
}

static bool is_under(const struct calltree *tree, uint32_t node, GHashTable *names)
{
	while (node != ROOT_NODE && !g_hash_table_contains(names, calltree_frame(tree, node)->name))
		node = calltree_parent(tree, node);
	return node != ROOT_NODE;
}

/* Under contention, taking a free lock costs a miss in the cache, and so does what it guards. */
static double overhead_in(const struct survey *survey, GHashTable *below)
{
	const struct calltree *tree = survey->tree;
	double samples = 0;

	for (uint32_t leaf = 0; leaf < tree->nodes->len; leaf++) {
		uint32_t node = leaf;

		while (frame_is_in_c_library(calltree_frame(tree, node)) &&
		       !g_hash_table_contains(below, calltree_frame(tree, node)->name))
			node = calltree_parent(tree, node);
		samples += frame_is_in_c_library(calltree_frame(tree, node)) ? survey->working[leaf]
									     : 0;
	}
	return ratio(samples, survey->all_working);
}

/* With no names, all count. */
static struct meanwhile meanwhile_under(const struct survey *survey, GHashTable *names)
{
	struct meanwhile sum = { 0 };

	table_each(struct meanwhile, entry, survey->meanwhile)
		if (!names || is_under(survey->tree, (uint32_t)entry->key, names)) {
			sum.all += entry->all;
			sum.on_path += entry->on_path;
		}
	return sum;
}

/*
 * The innermost callers of the waits under which enough ran meanwhile. NULL if there are none, as
 * when a writer elsewhere holds up the readers.
 */
static GHashTable *find_scope(const struct survey *survey, const GArray *sites)
{
	const struct calltree *tree = survey->tree;
	g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
	double enough = MIN_HELD_SHARE * MIN(survey->rounds_with_waiters, survey->all_meanwhile);

	for (int level = 0; level < MAX_NAMED; level++) {
		array_each(struct tally, site, sites) {
			uint32_t node = innermost(tree, site->heaviest_node, is_below_site);

			for (int up = 0; up < level; up++)
				node = calltree_parent(tree, node);
			if (frame_is_code(calltree_frame(tree, node)) &&
			    !is_below_site(calltree_frame(tree, node)))
				g_hash_table_add(names, (void *)calltree_frame(tree, node)->name);
		}
		if (meanwhile_under(survey, names).all >= enough)
			return g_steal_pointer(&names);
	}
	return NULL;
}

static void find_holder(struct survey *survey, GHashTable *scope)
{
	const struct calltree *tree = survey->tree;
	struct lock_waits *result = survey->result;
	struct job *job = survey->analysis->job;
	g_autoptr(GHashTable) functions = keyed_table(g_free), threads = keyed_table(g_free);

	result->by_path = result->asleep > 0.5 && job_path_trust(job) == PATH_SOUND &&
			  meanwhile_under(survey, scope).on_path >= MIN_PATH_SAMPLES;
	table_each(struct meanwhile, entry, survey->meanwhile) {
		uint32_t leaf = (uint32_t)entry->key, index = entry->key >> 32;
		uint32_t node = innermost(tree, leaf, is_system_code);
		double weight = result->by_path ? entry->on_path : entry->all;

		if (!weight || !frame_is_code(calltree_frame(tree, node)) ||
		    (scope && !is_under(tree, leaf, scope)))
			continue;
		tally_add(functions, calltree_frame(tree, node)->name, node, weight);
		tally_add(threads, job_thread_at(job, index), index, weight);
	}
	g_autoptr(GArray) main_functions = main_tallies(functions);
	g_autoptr(GArray) main_threads = main_tallies(threads);

	array_each(struct tally, function, main_functions) {
		const char *name =
			diagnosis_text(survey->analysis->diagnosis,
				       calltree_frame(tree, function->heaviest_node)->name);

		g_array_append_val(result->held_in, name);
	}
	array_each(struct tally, thread, main_threads)
		if (thread->weight >= MIN_HOLDER_SHARE)
			result->holder = job_thread_at(job, thread->heaviest_node);
}

static struct lock_waits survey_locks(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct calltree *tree = job_calltree(analysis->job);
	struct lock_waits result = { .sites = diagnosis_array(diagnosis, sizeof(struct lock_site)),
				     .frames = diagnosis_array(diagnosis, sizeof(char *)),
				     .held_in = diagnosis_array(diagnosis, sizeof(char *)) };
	g_autoptr(GHashTable) waiters = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) below = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) meanwhile = keyed_table(g_free);
	g_autofree double *waiting = g_new0(double, tree->nodes->len);
	g_autofree double *working = g_new0(double, tree->nodes->len);
	struct survey survey = { .analysis = analysis,
				 .tree = tree,
				 .result = &result,
				 .waiters = waiters,
				 .meanwhile = meanwhile,
				 .waiting = waiting,
				 .working = working };

	diagnosis->coverage.complete &= rounds_scan(analysis->job, &(struct selection){ 0 },
						    analysis->stop_ns, count_round, &survey) == 1;
	g_autoptr(GArray) sites = find_sites(&survey);

	array_each(struct tally, site, sites)
		add_site(&survey, site, below);
	result.asleep = ratio(survey.asleep, survey.all_waiting);
	result.overhead = overhead_in(&survey, below);
	g_autoptr(GHashTable) scope = find_scope(&survey, sites);

	find_holder(&survey, scope);
	return result;
}

void find_lock_waits(struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	if (diagnosis->efficiency.lost[LOSS_LOCK] < MUCH_LOCK_WAITING ||
	    diagnosis->threads->len < 2 || diagnosis->run.duration_ns < MIN_JUDGED_NS)
		return;
	struct lock_waits waits = survey_locks(analysis);

	if (waits.samples >= MIN_SAMPLES)
		analysis->account->locks = g_memdup2(&waits, sizeof(waits));
}
