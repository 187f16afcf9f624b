#include "trial.h"

#include <glib/gstdio.h>
#include <math.h>

#include "analysis/accuse.h"
#include "analysis/significance.h"

#define PLAIN_BLOCKS 10
#define PLAIN_LATE_SHARE 0.05
#define PLAIN_CHANCE 0.01

static void add_step(void *context, const struct madeup_step *step)
{
	struct inquiry *inquiry = context;
	g_autofree struct share *shares = g_new(struct share, step->count);
	struct outcome outcome;

	for (int i = 0; i < step->count; i++) {
		const struct share_row *row = &step->shares[i];

		shares[i] = (struct share){ *row, job_thread_at(inquiry->job, row->thread - 1),
					    row->cpu, sum_of_parts(row->part_ns) };
	}
	evidence_add_step(&inquiry->evidence, inquiry->timeline, step->row.number,
			  (int)(step->row.number * BLOCKS / inquiry->timeline->steps->len), shares,
			  step->count, &outcome);
	inquiry->diagnosis->steps.total_ns += step->row.end_ns - step->row.start_ns;
}

/* The yardstick for the drift's strength: it takes the blocks to be independent. */
static bool is_plainly_late(const struct suspect *suspect, int workers)
{
	double means[PLAIN_BLOCKS] = { 0 }, squares = 0;
	double mean = (double)suspect->all.late_ns / PLAIN_BLOCKS;

	for (int block = 0; block < BLOCKS; block++)
		means[block * PLAIN_BLOCKS / BLOCKS] += (double)suspect->block_late_ns[block];
	for (int block = 0; block < PLAIN_BLOCKS; block++)
		squares += (means[block] - mean) * (means[block] - mean);
	return (double)suspect->all.late_ns >= PLAIN_LATE_SHARE * (double)suspect->span_ns &&
	       t_tail(mean / sqrt(squares / (PLAIN_BLOCKS - 1) / PLAIN_BLOCKS), PLAIN_BLOCKS - 1) <=
		       PLAIN_CHANCE / workers;
}

static void judge(const struct madeup *options, const struct inquiry *inquiry, struct tally *tally)
{
	g_autoptr(GArray) accusations = accuse(inquiry);
	int guilty = options->faults->size > 0 ? options->faults->who : -1;
	bool found = false, wronged = false, wronged_plainly = false;

	array_each(struct accusation, accusation, accusations) {
		found |= (int)accusation->who == guilty;
		wronged |= (int)accusation->who != guilty;
	}
	table_each(struct suspect, suspect, inquiry->evidence.suspects)
		wronged_plainly |= (int)suspect_who(suspect) != guilty &&
				   is_plainly_late(suspect, options->workers);
	tally->found += found;
	tally->wronged += wronged;
	tally->wronged_plainly += wronged_plainly;
}

static void run_trial(const struct madeup *options, const char *path, struct tally *tally)
{
	g_autoptr(GError) error = NULL;

	madeup_write_outline(options, path, &error);
	g_assert_no_error(error);
	g_autoptr(job_t) job = job_open((const char *[]){ path, NULL }, &error);

	g_assert_no_error(error);
	g_autoptr(diagnosis_t) diagnosis = diagnosis_create();
	struct inquiry inquiry = { job, .timeline = job_timeline(job), .diagnosis = diagnosis };

	evidence_init(&inquiry.evidence);
	madeup_play(options, add_step, &inquiry);
	judge(options, &inquiry, tally);
	evidence_clear(&inquiry.evidence);
}

struct tally run_trials(const struct madeup *options, int trials)
{
	struct madeup job = madeup_with_defaults(options);
	struct tally tally = { 0 };
	g_autoptr(GError) error = NULL;
	g_autofree char *folder = g_dir_make_tmp("cprof-trials-XXXXXX", &error);

	g_assert_no_error(error);
	g_autofree char *path = g_build_filename(folder, "trial.cprof", NULL);

	for (int i = 0; i < trials; i++, job.seed++)
		run_trial(&job, path, &tally);
	g_unlink(path);
	g_rmdir(folder);
	return tally;
}
