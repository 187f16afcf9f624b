/* Jobs that call no barrier that we know. The truth is the same job played without its fault. */
#include <string.h>

#include "diagnosed.h"

#define SAVING_MARGIN 0.08
#define HEALTHY_SEEDS 5

static const int worker_counts[] = { 4, 16, 64, 256 };

struct trial {
	const char *name;
	struct shaped job;
	enum finding_kind kind;
	const char *function;
};

#define LATE(...) .job = { .late = 0.75, .late_worker = 1, __VA_ARGS__ }, .function = "long_task"

static const struct trial trials[] = {
	{ "a late worker whose peers sleep", LATE() },
	{ "a late worker whose peers spin", LATE(.waits = WAITS_SPINNING) },
	{ "a late worker that is polled for", LATE(.waits = WAITS_POLLING) },
	{ "late code in another thread each time", LATE(.rotating = true) },
	{ "late code in another thread while the rest spin",
	  LATE(.rotating = true, .waits = WAITS_SPINNING, .step_ns = 20 * NS_PER_MS,
	       .steps = 200) },
	{ "a late one among threads that end with each step",
	  LATE(.transient = true, .step_ns = 50 * NS_PER_MS) },
	{ "a late process", LATE(.processes = true, .late_code = LATE_CODE_INSTEAD) },
	{ "a late worker beside a load on every CPU",
	  LATE(.load = 0.4, .step_ns = 40 * NS_PER_MS) },
	{ "a late worker in the usual code",
	  .job = { .late = 0.75, .late_worker = 1, .late_code = LATE_CODE_USUAL },
	  .function = "multiply" },
	{ "a serial section", .job = { .serial = 0.75 }, .kind = FINDING_SERIAL,
	  .function = "prepare" },
	{ "a serial section while the workers spin",
	  .job = { .serial = 0.75, .waits = WAITS_SPINNING }, .kind = FINDING_SERIAL,
	  .function = "prepare" },
	{ "the slowest of two stages",
	  .job = { .shape = SHAPE_CHAIN, .late = 0.75, .late_worker = 1 }, .kind = FINDING_STAGE,
	  .function = "work1" },
	{ "the slowest of four programs with pipes between them",
	  .job = { .shape = SHAPE_CHAIN,
		   .stages = 4,
		   .processes = true,
		   .late = 0.75,
		   .late_worker = 2 },
	  .kind = FINDING_STAGE, .function = "work2" },
	{ "late code that comes first", LATE(.late_code = LATE_CODE_BEFORE) },
	{ "late code that comes first, in another thread each time",
	  LATE(.late_code = LATE_CODE_BEFORE, .rotating = true) },
	{ "late code that comes first, while the peers are polled for",
	  LATE(.late_code = LATE_CODE_BEFORE, .waits = WAITS_POLLING) },
	{ "late code that comes first, in another thread while the rest spin",
	  LATE(.late_code = LATE_CODE_BEFORE, .rotating = true, .waits = WAITS_SPINNING,
	       .step_ns = 40 * NS_PER_MS, .steps = 100) },
};

static const struct finding *finding_of(const struct diagnosis *diagnosis, enum finding_kind kind,
					const char *function)
{
	array_each(struct finding, finding, diagnosis->findings)
		if (finding->kind == kind && finding->functions->len &&
		    g_str_equal(g_array_index(finding->functions, char *, 0), function))
			return finding;
	return NULL;
}

static bool is_right(const struct trial *trial, const struct shaped *job,
		     const struct shaped *mended)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_shaped(job);
	const struct finding *found = finding_of(diagnosis, trial->kind, trial->function);
	double saving = shaped_saving(job, mended);

	if (found && ABS(found->saving - saving) <= SAVING_MARGIN)
		return true;
	print_error("%s, among %d, is worth %.2f: %s\n", trial->name, job->workers, saving,
		    diagnosis->verdict);
	return false;
}

static void each_fault_is_named_with_its_code_and_its_saving(G_GNUC_UNUSED void **state)
{
	int wrong = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(trials); i++)
		for (size_t k = 0; k < G_N_ELEMENTS(worker_counts); k++) {
			struct shaped job = trials[i].job;

			job.workers = worker_counts[k];
			job.seed = i * G_N_ELEMENTS(worker_counts) + k;
			struct shaped mended = job;

			mended.late = mended.serial = 0;
			wrong += !is_right(&trials[i], &job, &mended);
		}
	assert_int_equal(wrong, 0);
}

/* The lock is held for twice as long as all the workers' other work takes. */
static void a_lock_is_named_with_the_code_that_holds_it(G_GNUC_UNUSED void **state)
{
	static const struct trial trial = { "a lock", .kind = FINDING_LOCK,
					    .function = "hold_lock" };
	int wrong = 0;

	for (enum waits waits = WAITS_ASLEEP; waits <= WAITS_SPINNING; waits++)
		for (size_t k = 0; k < G_N_ELEMENTS(worker_counts); k++) {
			struct shaped job = { .shape = SHAPE_LOCK,
					      .waits = waits,
					      .workers = worker_counts[k],
					      .held = 2.0 / worker_counts[k],
					      .steps = 150 };
			struct shaped private_locks = job;

			private_locks.step_ns = (int64_t)(4 * NS_PER_MS * (1 + job.held));
			private_locks.held = 0;
			wrong += !is_right(&trial, &job, &private_locks);
		}
	assert_int_equal(wrong, 0);
}

/* The two light stages have some ten samples in all. */
static void a_slow_stage_is_named_though_the_others_are_hardly_sampled(G_GNUC_UNUSED void **state)
{
	struct shaped job = { .shape = SHAPE_CHAIN,
			      .workers = 3,
			      .stages = 3,
			      .processes = true,
			      .step_ns = NS_PER_MS / 2,
			      .steps = 100,
			      .late = 29,
			      .late_worker = 1 };
	int named = 0;

	for (job.seed = 0; job.seed < 50; job.seed++) {
		g_autoptr(diagnosis_t) diagnosis = diagnose_shaped(&job);

		named += g_str_has_prefix(diagnosis->verdict,
					  "The slowest stage holds the chain back: thread 1001 ");
	}
	assert_in_range(named, 45, 50);
}

static void two_faults_at_once_are_both_named(G_GNUC_UNUSED void **state)
{
	for (size_t k = 0; k < G_N_ELEMENTS(worker_counts); k++) {
		struct shaped job = { .workers = worker_counts[k], .late = 1, .serial = 0.75 };
		struct shaped on_time = job, shared_out = job;

		on_time.late = shared_out.serial = 0;
		assert_true(is_right(&(struct trial){ "late", .function = "long_task" }, &job,
				     &on_time));
		assert_true(is_right(
			&(struct trial){ "serial", .kind = FINDING_SERIAL, .function = "prepare" },
			&job, &shared_out));
	}
}

static void a_healthy_job_gets_no_finding(G_GNUC_UNUSED void **state)
{
	static const struct shaped jobs[] = {
		{ .waits = WAITS_ASLEEP },
		{ .waits = WAITS_SPINNING },
		{ .waits = WAITS_POLLING },
		{ .shape = SHAPE_CHAIN },
		{ .shape = SHAPE_LOCK, .held = 0.002 },
		{ .transient = true, .step_ns = 50 * NS_PER_MS },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
		for (int seed = 0; seed < HEALTHY_SEEDS; seed++) {
			struct shaped job = jobs[i];

			job.seed = seed;
			job.workers = seed ? 4 << seed % 3 : 64;
			g_autoptr(diagnosis_t) diagnosis = diagnose_shaped(&job);

			if (diagnosis->findings->len)
				fail_msg("job %zu, seed %d: %s", i, seed, diagnosis->verdict);
		}
}

static void assert_adds_up(const struct efficiency *efficiency)
{
	double all = efficiency->useful;

	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		assert_true(efficiency->lost[loss] >= 0);
		all += efficiency->lost[loss];
	}
	assert_within(all, 1, 1e-9);
}

/* One of four takes twice as long, so five units of eight are useful. */
static void waiting_counts_the_same_asleep_or_spinning(G_GNUC_UNUSED void **state)
{
	for (enum waits waits = WAITS_ASLEEP; waits <= WAITS_POLLING; waits++) {
		g_autoptr(diagnosis_t) diagnosis = DIAGNOSE_SHAPED(.waits = waits, .late = 1);
		const struct efficiency *efficiency = &diagnosis->efficiency;

		assert_int_equal(efficiency->workers, 4);
		assert_within(efficiency->useful, 0.625, 0.04);
		assert_within(efficiency->load_balance, 0.625, 0.04);
		assert_within(efficiency->lost[LOSS_WAITING], 0.375, 0.04);
		assert_adds_up(efficiency);
	}
}

static void a_load_on_every_cpu_is_told_beside_the_late_worker(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE_SHAPED(.late = 1, .load = 0.4, .step_ns = 40 * NS_PER_MS);
	const struct finding *findings = (const void *)diagnosis->findings->data;

	assert_int_equal(diagnosis->findings->len, 2);
	assert_int_equal(findings[0].cause, CAUSE_MORE_WORK);
	assert_int_equal(findings[1].cause, CAUSE_PREEMPTED);
	assert_within(findings[1].saving, 0.4, SAVING_MARGIN);
	assert_adds_up(&diagnosis->efficiency);
}

static double path_share_of(const struct diagnosis *diagnosis, const char *name)
{
	array_each(struct path_function, function, diagnosis->path.functions)
		if (g_str_equal(function->name, name))
			return function->path;
	return 0;
}

/* Of a round of two units, the holder has the lock throughout. */
static void the_path_runs_through_what_the_job_waits_for(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = DIAGNOSE_SHAPED(.shape = SHAPE_LOCK, .held = 0.5);

	assert_int_equal(diagnosis->path.trust, PATH_SOUND);
	assert_true(path_share_of(diagnosis, "hold_lock") > 0.95);
}

static void a_recording_without_a_path_clears_no_slow_job(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = DIAGNOSE_SHAPED(.late = 1, .old = true);

	assert_int_equal(diagnosis->path.trust, PATH_ABSENT);
	assert_null(strstr(diagnosis->verdict, "nothing"));
	assert_true(diagnosis->findings->len > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_is_named_with_its_code_and_its_saving),
		cmocka_unit_test(a_lock_is_named_with_the_code_that_holds_it),
		cmocka_unit_test(a_slow_stage_is_named_though_the_others_are_hardly_sampled),
		cmocka_unit_test(two_faults_at_once_are_both_named),
		cmocka_unit_test(a_healthy_job_gets_no_finding),
		cmocka_unit_test(waiting_counts_the_same_asleep_or_spinning),
		cmocka_unit_test(a_load_on_every_cpu_is_told_beside_the_late_worker),
		cmocka_unit_test(the_path_runs_through_what_the_job_waits_for),
		cmocka_unit_test(a_recording_without_a_path_clears_no_slow_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
