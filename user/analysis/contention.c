/* With no steps to go by, finds the cores on which the target waited to run. */
#include "analysis/finding.h"
#include "recording/schema.h"

/* Of the time that the target wanted the core, and of the whole run. */
#define MIN_WAITED_SHARE 0.10
#define MIN_RUN_SHARE 0.05

struct wait {
	int64_t key; /* of a CPU, and of a thread or a culprit */
	int64_t waited_ns;
};

struct contended {
	int64_t cpu;
	int64_t part_ns[PART_COUNT];
	int64_t windows;
};

struct survey {
	struct inquiry *inquiry;
	uint32_t host;
	enum part part;
	GHashTable *cpus, *victims, *culprits;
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

static void read_windows(struct survey *survey)
{
	struct reader *reader = survey->inquiry->job->readers[survey->host];

	rows_each(row, reader, "SELECT number, cpu, thread, holder, " PART_COLUMNS " FROM windows",
		  0, 0) {
		uint32_t cpu = core_cpu(row_amount(&row, 1));
		int64_t part_ns[PART_COUNT];

		if (reader->windowed &&
		    !ranges_hold(survey->inquiry->selection->steps, row_number(&row, 0)))
			continue;
		struct contended *contended = keyed_get(survey->cpus, cpu, sizeof(*contended));

		row_parts(&row, 4, part_ns);
		for (int part = 0; part < PART_COUNT; part++)
			contended->part_ns[part] += part_ns[part];
		contended->windows += part_ns[survey->part] > 0;
		add_wait(survey->victims, cpu, row_number(&row, 2), part_ns[survey->part]);
		add_wait(survey->culprits, cpu, row_number(&row, 3), part_ns[survey->part]);
	}
}

static bool describe(const struct survey *survey, const struct contended *contended,
		     struct straggler *straggler)
{
	struct inquiry *inquiry = survey->inquiry;
	const struct run *run = job_run(inquiry->job, survey->host);
	const struct job_thread *victim = job_thread(inquiry->job, survey->host,
						     longest_wait(survey->victims, contended->cpu));
	int64_t waited_ns[PART_COUNT] = { 0 };
	double waited = (double)(waited_ns[survey->part] = contended->part_ns[survey->part]);
	double share = ratio(
		waited, (double)(on_cpu_of(contended->part_ns) + runnable_of(contended->part_ns)));
	int64_t span_ns = inquiry->job->readers[survey->host]->windowed
				  ? inquiry->diagnosis->steps.total_ns
				  : run->end_ns - run->start_ns;

	if (!victim || share < MIN_WAITED_SHARE || waited < MIN_RUN_SHARE * (double)span_ns)
		return false;
	*straggler = (struct straggler){
		.kind = survey->part == PART_THROTTLED ? KIND_THREAD : KIND_CPU,
		.cause = cause_of_part(survey->part),
		.pattern = PATTERN_STEADY,
		.place = inquiry_place(inquiry, victim->index,
				       core_of(survey->host, contended->cpu)),
		.steps = contended->windows,
		.parts = parts_per_step(waited_ns, contended->windows),
		.saving = MIN(share, ratio(waited, (double)span_ns)),
		.functions = diagnosis_array(inquiry->diagnosis, sizeof(char *)),
		.stack = diagnosis_array(inquiry->diagnosis, sizeof(char *)),
	};
	straggler->late_ns = parts_sum(&straggler->parts);
	if (survey->part == PART_PREEMPTED)
		name_culprit(inquiry, survey->host, longest_wait(survey->culprits, contended->cpu),
			     straggler);
	return true;
}

static void survey_host(struct inquiry *inquiry, uint32_t host, enum part part)
{
	g_autoptr(GHashTable) cpus = keyed_table(g_free);
	g_autoptr(GHashTable) victims = keyed_table(g_free);
	g_autoptr(GHashTable) culprits = keyed_table(g_free);
	g_autoptr(GArray) found = array_of(struct straggler);
	struct survey survey = { inquiry, host, part, cpus, victims, culprits };
	int64_t crowded_by_itself = 0;

	read_windows(&survey);
	table_each(struct contended, contended, cpus) {
		struct straggler straggler;

		if (!describe(&survey, contended, &straggler))
			continue;
		g_array_append_val(found, straggler);
		crowded_by_itself += straggler.culprit_role == CULPRIT_TARGET ||
				     inquiry->diagnosis->run.whole_machine;
	}
	g_array_sort(found, stragglers_worst_first);
	/* A quota is one finding, and a target that fills the whole machine by itself is none. */
	if (part == PART_THROTTLED)
		g_array_set_size(found, MIN(found->len, 1));
	if (crowded_by_itself < job_run(inquiry->job, host)->cpus)
		g_array_append_vals(inquiry->diagnosis->stragglers, found->data, found->len);
}

void find_contention(struct inquiry *inquiry)
{
	for (uint32_t host = 0; host < inquiry->job->hosts; host++) {
		survey_host(inquiry, host, PART_PREEMPTED);
		survey_host(inquiry, host, PART_THROTTLED);
	}
	g_array_sort(inquiry->diagnosis->stragglers, stragglers_worst_first);
}
