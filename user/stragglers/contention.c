/* With no steps to go by, finds the cores on which the target waited to run. */
#include "account/account.h"
#include "stragglers/explanation.h"
#include "stragglers/stragglers.h"

/* Of the time that the target wanted the core, and of the whole run. */
#define MIN_WAITED_SHARE 0.10
#define MIN_RUN_SHARE 0.05

/* Threads that wake one another often meet on a core, until the scheduler moves one of them. */
#define MIN_WAITED_FOR_TARGET_SHARE 0.25

/* A core whose wait is this many times a typical one's has a cause of its own. */
#define STANDS_OUT 1.5

struct wait {
	int64_t key; /* of a CPU, and of a thread or a task */
	int64_t waited_ns;
};

struct contended {
	int64_t cpu;
	int64_t part_ns[PART_COUNT];
	int64_t windows;
};

struct survey {
	struct analysis *analysis;
	uint32_t host;
	enum part part;
	GHashTable *cpus, *threads, *tasks;
};

static void add_wait(GHashTable *table, uint32_t cpu, uint32_t id, int64_t waited_ns)
{
	if (id)
		((struct wait *)keyed_get(table, key_pair(cpu, id), sizeof(struct wait)))
			->waited_ns += waited_ns;
}

static uint32_t longest_wait(GHashTable *table, uint32_t cpu)
{
	struct wait longest = { 0 };

	table_each(struct wait, wait, table)
		if (wait->key >> 32 == cpu &&
		    (wait->waited_ns > longest.waited_ns ||
		     (wait->waited_ns == longest.waited_ns && wait->key < longest.key)))
			longest = *wait;
	return (uint32_t)longest.key;
}

/* Nobody waits for a logger, or for a main thread that has just woken its workers. */
static bool is_helper(const struct survey *survey, uint32_t id)
{
	const struct job_thread *found = job_thread(survey->analysis->job, survey->host, id);
	const struct thread_account *thread =
		found ? account_of(survey->analysis->account, found->index) : NULL;

	return thread && thread->in_program && !thread->is_worker;
}

static void read_windows(struct survey *survey)
{
	struct reader *reader = survey->analysis->job->readers[survey->host];

	rows_each(window, row, reader) {
		uint32_t cpu = row->cpu;
		const int64_t *part_ns = row->part_ns;

		if ((reader->windowed &&
		     !ranges_hold(survey->analysis->selection->steps, row->step)) ||
		    is_helper(survey, row->thread))
			continue;
		struct contended *contended = keyed_get(survey->cpus, cpu, sizeof(*contended));

		for (int part = 0; part < PART_COUNT; part++)
			contended->part_ns[part] += part_ns[part];
		contended->windows += part_ns[survey->part] > 0;
		add_wait(survey->threads, cpu, row->thread, part_ns[survey->part]);
		add_wait(survey->tasks, cpu, row->preempted_by, part_ns[survey->part]);
	}
}

static double waited_share(const struct survey *survey, const struct contended *contended)
{
	return ratio((double)contended->part_ns[survey->part],
		     (double)(on_cpu_of(contended->part_ns) + runnable_of(contended->part_ns)));
}

static bool describe(const struct survey *survey, const struct contended *contended,
		     struct straggler *straggler)
{
	struct analysis *analysis = survey->analysis;
	const struct run *run = job_run(analysis->job, survey->host);
	const struct job_thread *delayed = job_thread(
		analysis->job, survey->host, longest_wait(survey->threads, contended->cpu));
	int64_t waited_ns[PART_COUNT] = { 0 };
	double waited = (double)(waited_ns[survey->part] = contended->part_ns[survey->part]);
	double share = waited_share(survey, contended);
	int64_t span_ns = analysis->job->readers[survey->host]->windowed
				  ? analysis->diagnosis->steps.total_ns
				  : run->end_ns - run->start_ns;

	if (!delayed || share < MIN_WAITED_SHARE || waited < MIN_RUN_SHARE * (double)span_ns)
		return false;
	*straggler = (struct straggler){
		.kind = survey->part == PART_THROTTLED ? KIND_THREAD : KIND_CPU,
		.cause = cause_of_part(survey->part),
		.pattern = PATTERN_STEADY,
		.place = analysis_place(analysis, delayed->index,
					core_of(survey->host, contended->cpu)),
		.saving = MIN(share, ratio(waited, (double)span_ns)),
		.functions = diagnosis_array(analysis->diagnosis, sizeof(char *)),
		.stack = diagnosis_array(analysis->diagnosis, sizeof(char *)),
	};
	set_lateness(straggler, waited_ns, contended->windows);
	if (survey->part == PART_PREEMPTED)
		name_delaying_task(analysis, survey->host,
				   longest_wait(survey->tasks, contended->cpu), straggler);
	return straggler->delayed_by_role != ROLE_TARGET || share >= MIN_WAITED_FOR_TARGET_SHARE;
}

static double load_at(const struct survey *survey, const struct straggler *straggler)
{
	return waited_share(survey, keyed_find(survey->cpus, straggler->place.cpu));
}

/*
 * A load on most of the job's cores is one reason, and the core that loses most to it stands for
 * them. Those with far more of it keep their own.
 */
static void fold_common_load(const struct survey *survey, GArray *found)
{
	const struct analysis *analysis = survey->analysis;
	int64_t cpus = analysis->diagnosis->efficiency.cpus / analysis->job->hosts;
	struct straggler *all = (void *)found->data, *common = NULL;
	guint kept = 0;

	if (found->len < 2 || 2 * (int64_t)found->len <= cpus ||
	    analysis->diagnosis->run.whole_machine ||
	    all[found->len / 2].delayed_by_role == ROLE_TARGET)
		return;
	double usual = load_at(survey, &all[found->len / 2]);

	for (guint i = 0; i < found->len; i++) {
		bool alike = load_at(survey, &all[i]) <= STANDS_OUT * usual;

		if (alike && common) {
			common->everywhere = true;
			common->kind = KIND_HOST;
			continue;
		}
		all[kept] = all[i];
		common = alike ? &all[kept] : common;
		kept++;
	}
	g_array_set_size(found, kept);
}

static void survey_host(struct analysis *analysis, uint32_t host, enum part part)
{
	g_autoptr(GHashTable) cpus = keyed_table(g_free);
	g_autoptr(GHashTable) threads = keyed_table(g_free);
	g_autoptr(GHashTable) tasks = keyed_table(g_free);
	g_autoptr(GArray) found = array_of(struct straggler);
	struct survey survey = { analysis, host, part, cpus, threads, tasks };
	int64_t crowded_by_itself = 0;

	read_windows(&survey);
	table_each(struct contended, contended, cpus) {
		struct straggler straggler;

		if (!describe(&survey, contended, &straggler))
			continue;
		g_array_append_val(found, straggler);
		crowded_by_itself += straggler.delayed_by_role == ROLE_TARGET ||
				     analysis->diagnosis->run.whole_machine;
	}
	g_array_sort(found, stragglers_worst_first);
	/* A quota is one finding, and a target that fills the whole machine by itself is none. */
	if (part == PART_THROTTLED)
		g_array_set_size(found, MIN(found->len, 1));
	fold_common_load(&survey, found);
	if (crowded_by_itself < job_run(analysis->job, host)->cpus)
		g_array_append_vals(analysis->diagnosis->stragglers, found->data, found->len);
}

void find_contention(struct analysis *analysis)
{
	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		survey_host(analysis, host, PART_PREEMPTED);
		survey_host(analysis, host, PART_THROTTLED);
	}
	g_array_sort(analysis->diagnosis->stragglers, stragglers_worst_first);
}
