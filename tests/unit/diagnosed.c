#include "diagnosed.h"

#include <glib/gstdio.h>

#include "report/diagnose.h"

static char *new_path(void)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-diagnose-XXXXXX", NULL);

	return g_build_filename(folder, "job.cprof", NULL);
}

static struct diagnosis *diagnose_and_remove(const char *path, int threads)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct job *job = job_open((const char *[]){ path, NULL }, NULL);

	assert_non_null(job);
	struct diagnosis *diagnosis =
		diagnose(job, &(struct diagnose_options){ .threads = threads }, NULL);

	job_close(job);
	g_unlink(path);
	g_rmdir(folder);
	assert_non_null(diagnosis);
	return diagnosis;
}

struct diagnosis *diagnose_on(const struct madeup *options, int threads)
{
	g_autofree char *path = new_path();

	assert_true(madeup_write(options, path, NULL));
	return diagnose_and_remove(path, threads);
}

struct diagnosis *diagnose_shaped(const struct shaped *options)
{
	g_autofree char *path = new_path();

	assert_true(shaped_write(options, path, NULL));
	return diagnose_and_remove(path, 1);
}

const struct straggler *straggler_at(const struct diagnosis *diagnosis, guint index)
{
	assert_true(index < diagnosis->stragglers->len);
	return &g_array_index(diagnosis->stragglers, struct straggler, index);
}

const struct straggler *only_straggler(const struct diagnosis *diagnosis, enum kind kind,
				       enum cause cause)
{
	if (diagnosis->stragglers->len != 1)
		fail_msg("%u stragglers: %s", diagnosis->stragglers->len, diagnosis->verdict);
	const struct straggler *straggler = straggler_at(diagnosis, 0);

	assert_string_equal(causes[straggler->cause].name, causes[cause].name);
	assert_string_equal(kind_names[straggler->kind], kind_names[kind]);
	assert_int_equal(parts_sum(&straggler->parts), straggler->late_ns);
	return straggler;
}

void assert_first_name(const GArray *names, const char *expected)
{
	assert_true(names->len > 0);
	assert_string_equal(g_array_index(names, char *, 0), expected);
}

static void add_duration(void *total_ns, const struct madeup_step *step)
{
	*(double *)total_ns += (double)(step->row.end_ns - step->row.start_ns);
}

double saving_between(const struct madeup *job, const struct madeup *mended)
{
	double job_ns = 0, mended_ns = 0;

	madeup_play(job, add_duration, &job_ns);
	madeup_play(mended, add_duration, &mended_ns);
	return 1 - mended_ns / job_ns;
}

double true_saving(const struct madeup *job, int fault)
{
	struct madeup mended = *job;

	mended.faults[fault].size = 0;
	return saving_between(job, &mended);
}

double true_saving_of_bursts(const struct madeup *job)
{
	struct madeup mended = *job;

	mended.bursts.share = 0;
	return saving_between(job, &mended);
}
