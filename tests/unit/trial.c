#include "trial.h"

#include <glib/gstdio.h>
#include <math.h>

#include "stragglers/candidates.h"
#include "summary/significance.h"

#define PLAIN_BLOCKS 10
#define PLAIN_LATE_SHARE 0.05
#define PLAIN_CHANCE 0.01

static void add_step(void *context, const struct madeup_step *step)
{
	struct analysis *analysis = context;
	g_autofree struct share *shares = g_new(struct share, step->count);
	struct outcome outcome;

	for (int i = 0; i < step->count; i++) {
		const struct share_row *row = &step->shares[i];

		shares[i] = (struct share){ *row, job_thread_at(analysis->job, row->thread - 1),
					    row->cpu, sum_of_parts(row->part_ns) };
	}
	step_sums_add_step(&analysis->step_sums, analysis->timeline, step->row.number,
			   (int)(step->row.number * BLOCKS / analysis->timeline->steps->len),
			   shares, step->count, &outcome);
	analysis->diagnosis->steps.total_ns += step->row.end_ns - step->row.start_ns;
}

/* The yardstick for the drift's strength: it takes the blocks to be independent. */
static bool is_late_by_t_test(const struct site_sums *at_site, int workers)
{
	double means[PLAIN_BLOCKS] = { 0 }, squares = 0;
	double mean = (double)at_site->all.late_ns / PLAIN_BLOCKS;

	for (int block = 0; block < BLOCKS; block++)
		means[block * PLAIN_BLOCKS / BLOCKS] +=
			(double)at_site->by_part[PART_RUNNING].block_excess_ns[block];
	for (int block = 0; block < PLAIN_BLOCKS; block++)
		squares += (means[block] - mean) * (means[block] - mean);
	return (double)at_site->all.late_ns >= PLAIN_LATE_SHARE * (double)at_site->span_ns &&
	       t_tail(mean / sqrt(squares / (PLAIN_BLOCKS - 1) / PLAIN_BLOCKS), PLAIN_BLOCKS - 1) <=
		       PLAIN_CHANCE / workers;
}

static void judge(const struct madeup *options, const struct analysis *analysis,
		  struct trial_counts *counts)
{
	g_autoptr(GArray) candidates = find_candidates(analysis);
	int faulty = options->faults->size > 0 ? options->faults->who : -1;
	bool found = false, false_alarms = false, t_test_alarms = false;

	array_each(struct candidate, candidate, candidates) {
		found |= (int)candidate->who == faulty;
		false_alarms |= (int)candidate->who != faulty;
	}
	table_each(struct site_sums, at_site, analysis->step_sums.by_site)
		t_test_alarms |= (int)site_sums_who(at_site) != faulty &&
				 is_late_by_t_test(at_site, options->workers);
	counts->found += found;
	counts->false_alarms += false_alarms;
	counts->t_test_alarms += t_test_alarms;
}

static void run_trial(const struct madeup *options, const char *path, struct trial_counts *counts)
{
	g_autoptr(GError) error = NULL;

	madeup_write_outline(options, path, &error);
	g_assert_no_error(error);
	g_autoptr(job_t) job = job_open((const char *[]){ path, NULL }, &error);

	g_assert_no_error(error);
	g_autoptr(diagnosis_t) diagnosis = diagnosis_create();
	struct analysis analysis = { job, .timeline = job_timeline(job), .diagnosis = diagnosis };

	step_sums_init(&analysis.step_sums);
	madeup_play(options, add_step, &analysis);
	judge(options, &analysis, counts);
	step_sums_clear(&analysis.step_sums);
}

struct trial_counts run_trials(const struct madeup *options, int trials)
{
	struct madeup job = madeup_with_defaults(options);
	struct trial_counts counts = { 0 };
	g_autoptr(GError) error = NULL;
	g_autofree char *folder = g_dir_make_tmp("cprof-trials-XXXXXX", &error);

	g_assert_no_error(error);
	g_autofree char *path = g_build_filename(folder, "trial.cprof", NULL);

	for (int i = 0; i < trials; i++, job.seed++)
		run_trial(&job, path, &counts);
	g_unlink(path);
	g_rmdir(folder);
	return counts;
}
