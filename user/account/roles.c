#include "account/roles.h"

#include "model/calltree.h"

/* Of the other workers' samples. A function with less is not what they do. */
#define MIN_SHARED_SHARE 0.02

/*
 * A process is a straggler's peer if this much of its work lies under a call that the workers make
 * too. One with more than the second share of theirs, such as main(), is common to any program.
 */
#define MIN_CALL_SHARE 0.25
#define MAX_CALL_SHARE 0.5

/* The useful samples of one thread, or of all workers, in one function. */
struct use {
	int64_t key; /* of the thread's index and the function's number */
	int64_t samples;
	int64_t under; /* with its callees; only of processes' main threads */
};

#define ALL_WORKERS UINT32_MAX

struct survey {
	const struct account *account;
	const struct calltree *tree;
	struct role *roles;
	GHashTable *numbers; /* of functions, by their names' pointers */
	GHashTable *uses;
	int64_t *samples; /* the useful ones, by thread */
	int64_t workers_samples;
};

static bool is_programs_own(const struct frame *frame)
{
	return frame->kind != FRAME_KERNEL && !frame_is_in_c_library(frame) &&
	       !g_str_equal(frame->name, "_start");
}

static struct use *use_of(struct survey *survey, uint32_t thread, const char *function)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(survey->numbers, function));

	if (!number) {
		number = g_hash_table_size(survey->numbers) + 1;
		g_hash_table_insert(survey->numbers, (char *)function, GUINT_TO_POINTER(number));
	}
	return keyed_get(survey->uses, key_pair(thread, number), sizeof(struct use));
}

static void count_calls(struct survey *survey, const struct sample *sample, bool is_worker)
{
	for (uint32_t node = sample->node; frame_is_code(calltree_frame(survey->tree, node));
	     node = calltree_parent(survey->tree, node)) {
		const struct frame *frame = calltree_frame(survey->tree, node);

		if (is_programs_own(frame) && frame->kind != FRAME_UNNAMED)
			use_of(survey, is_worker ? ALL_WORKERS : sample->thread->index, frame->name)
				->under += sample->count;
	}
}

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	uint32_t index = sample->thread->index;
	const struct frame *outermost = NULL;
	const char *innermost = NULL;

	if (!sample->selected)
		return;
	for (uint32_t node = sample->node; frame_is_code(calltree_frame(survey->tree, node));
	     node = calltree_parent(survey->tree, node)) {
		if (!is_programs_own(calltree_frame(survey->tree, node)))
			continue;
		outermost = calltree_frame(survey->tree, node);
		innermost = innermost ?: outermost->name;
	}
	if (sample->row.whole && outermost) {
		survey->roles[index].entry = outermost->name;
		survey->roles[index].entry_module = outermost->module;
	}
	if (!innermost || sample->row.state != THREAD_ON_CPU ||
	    sample_activity(&sample->row) != ACTIVITY_OWN)
		return;
	survey->samples[index] += sample->count;
	use_of(survey, index, innermost)->samples += sample->count;
	if (sample->thread->row.tid == sample->thread->row.pid)
		count_calls(survey, sample, account_of(survey->account, index)->is_worker);
	if (account_of(survey->account, index)->is_worker) {
		survey->workers_samples += sample->count;
		use_of(survey, ALL_WORKERS, innermost)->samples += sample->count;
	}
}

static bool others_run_it(const struct survey *survey, const struct use *use)
{
	uint32_t index = (uint64_t)use->key >> 32;
	const struct use *all = keyed_find(survey->uses, key_pair(ALL_WORKERS, (uint32_t)use->key));
	bool among_them = account_of(survey->account, index)->is_worker;

	return all && (double)(all->samples - among_them * use->samples) >
			      MIN_SHARED_SHARE * (double)(survey->workers_samples -
							  among_them * survey->samples[index]);
}

static bool is_shared_call(const struct survey *survey, const struct use *use)
{
	const struct use *all = keyed_find(survey->uses, key_pair(ALL_WORKERS, (uint32_t)use->key));
	double theirs = all ? ratio((double)all->under, (double)survey->workers_samples) : 0;

	return theirs > MIN_SHARED_SHARE && theirs < MAX_CALL_SHARE &&
	       (double)use->under >
		       MIN_CALL_SHARE * (double)survey->samples[(uint64_t)use->key >> 32];
}

struct role *find_roles(struct analysis *analysis)
{
	guint count = analysis->account->threads->len;
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) uses = keyed_table(g_free);
	g_autofree int64_t *samples = g_new0(int64_t, count);
	g_autofree int64_t *shared = g_new0(int64_t, count);
	struct survey survey = { .account = analysis->account,
				 .tree = job_calltree(analysis->job),
				 .roles = g_new0(struct role, count),
				 .numbers = numbers,
				 .uses = uses,
				 .samples = samples };

	account_scan_sums(analysis, count_sample, &survey);
	table_each(struct use, use, uses) {
		uint32_t index = (uint64_t)use->key >> 32;

		if (index != ALL_WORKERS && others_run_it(&survey, use))
			shared[index] += use->samples;
		if (index != ALL_WORKERS && is_shared_call(&survey, use))
			survey.roles[index].shares_code = true;
	}
	for (guint i = 0; i < count; i++)
		survey.roles[i].shares_code |= 2 * shared[i] > samples[i];
	return survey.roles;
}
