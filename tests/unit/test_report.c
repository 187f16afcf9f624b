/* What the report says, of made-up recordings that SQL has bent into the case at hand. */
#include "output/formats.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>

#include <cmocka.h>

#include "madeup.h"
#include "output/metrics.h"
#include "report/diagnose.h"

#define JOB(...) ((struct madeup){ .workers = 2, .steps = 100, __VA_ARGS__ })
#define TWICE_THE_WORK .faults = { { 1, .who = 1, .function = "refine" } }
#define ALL_SLEEP                                                                                  \
	.faults = { { 1, FAULT_ON_EVERYONE, .part = PART_BLOCKED,                                  \
		      .function = "take;pthread_mutex_lock" } }

#define WALL                                                                                       \
	"UPDATE run SET wall = 1;"                                                                 \
	"UPDATE frames SET module = '/lib/libc.so.6' WHERE name = 'pthread_mutex_lock';"
#define NO_BARRIERS "UPDATE samples SET flags = flags & ~4;"
#define NO_STEPS NO_BARRIERS "DELETE FROM steps; DELETE FROM sites;"
#define NAMED_STEPS NO_BARRIERS "UPDATE sites SET named = 1, source = 'symbol';"

/* The two threads run for these percentages of their lives, and sleep for the rest. */
#define RUNNING(first, second)                                                                     \
	"INSERT INTO windows(number, thread, cpu, running_ns) SELECT 0, t.id, t.id - 1,"           \
	" (r.end_ns - r.start_ns) / 100 * iif(t.id = 1, " #first ", " #second                      \
	") FROM threads t, run r;"

/* The first thread waits for half of its life on a pipe that the second writes to. */
#define FED_BY_SECOND                                                                              \
	"INSERT INTO tasks VALUES (50, 900, 1001, 'solver', 0);"                                   \
	"INSERT INTO inputs SELECT start_ns, 1, (end_ns - start_ns) / 4, 9, 9, 50, 0 FROM run;"    \
	"INSERT INTO inputs SELECT end_ns, 1, (end_ns - start_ns) / 4, 9, 9, 50, 0 FROM run;"

static struct diagnosis *diagnose_with(struct madeup job, const char *sql,
				       struct selection selection)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-report-XXXXXX", NULL);
	g_auto(GStrv) paths = g_new0(char *, MAX(job.hosts, 1) + 1);

	for (job.host = 0; job.host < MAX(job.hosts, 1); job.host++) {
		sqlite3 *db;

		paths[job.host] = g_strdup_printf("%s/%d.cprof", folder, job.host);
		assert_true(madeup_write(&job, paths[job.host], NULL));
		sqlite3_open(paths[job.host], &db);
		assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
		sqlite3_close(db);
	}
	g_autoptr(job_t) opened = job_open((const char *const *)paths, NULL);
	struct diagnosis *diagnosis =
		diagnose(opened, &(struct diagnose_options){ .selection = selection }, NULL);

	for (char **path = paths; *path; path++)
		g_remove(*path);
	g_rmdir(folder);
	assert_non_null(diagnosis);
	return diagnosis;
}

/* The text report as one line, so that it does not matter where it wraps. */
static char *report_with(struct madeup job, const char *sql, struct selection selection)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_with(job, sql, selection);
	g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	write_text(out, &(struct report){ .diagnosis = diagnosis });
	fclose(out);
	return g_regex_replace_literal(spaces, text, -1, 0, " ", 0, NULL);
}

static char *report_of(struct madeup job, const char *sql)
{
	return report_with(job, sql, (struct selection){ 0 });
}

static void assert_says(const char *text, const char *pattern)
{
	if (!g_regex_match_simple(pattern, text, 0, 0))
		fail_msg("no \"%s\" in: %s", pattern, text);
}

static void assert_omits(const char *text, const char *pattern)
{
	if (g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0))
		fail_msg("\"%s\" in: %s", pattern, text);
}

static void sharing_work_out_saves_less_than_removing_it(G_GNUC_UNUSED void **state)
{
	g_autofree char *of_two = report_of(JOB(.jitter = 0.001, TWICE_THE_WORK), "");
	g_autofree char *of_five =
		report_of((struct madeup){ .workers = 5, .jitter = 0.001, TWICE_THE_WORK }, "");

	assert_says(of_two, "the excess would save 50% of the time, and sharing it out 25%");
	assert_says(of_two, "Share out its work in refine.* to save 25%; `--by thread -f`");
	assert_says(of_five, "the excess would save 50% of the time, and sharing it out 40%");
}

static void a_function_that_only_calls_others_is_among_the_call_paths(G_GNUC_UNUSED void **state)
{
	g_autofree char *text = report_of(JOB(), "");

	assert_says(text, "Heaviest call paths SELF TOTAL PATH 0% 100% _start > main > solve ");
}

static void a_job_that_mostly_sleeps_is_pointed_to_wall(G_GNUC_UNUSED void **state)
{
	g_autofree char *text = report_of(JOB(), NO_STEPS RUNNING(20, 1));

	assert_says(text,
		    "^The working threads are blocked for 80% of the time. --wall shows where");
	assert_says(text, "What to try .* Record with `--wall`");
}

static void idle_helpers_and_sleep_at_barriers_get_no_suggestion(G_GNUC_UNUSED void **state)
{
	const char *cases[] = { NO_STEPS RUNNING(95, 1), RUNNING(20, 20) };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = report_of(JOB(), cases[i]);

		assert_omits(text, "What to try|are blocked");
	}
}

static void a_worker_that_waits_for_a_busy_one_is_not_blocked(G_GNUC_UNUSED void **state)
{
	g_autofree char *text = report_of(JOB(), NO_STEPS RUNNING(95, 30));

	assert_says(text, "62% useful #+ 33% waiting for other workers");
	assert_omits(text, "are blocked|nothing else holds");
}

static void with_wall_the_wait_is_named_with_its_call(G_GNUC_UNUSED void **state)
{
	const char *cases[] = { WALL, WALL NO_STEPS RUNNING(50, 50) };

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = report_of(JOB(ALL_SLEEP), cases[i]);

		assert_says(text, "^The working .* They wait most in take, in pthread_mutex_lock");
		assert_says(text, "Do less under the lock");
		assert_says(text, "Longest off the CPU .* take, in pthread_mutex_lock");
	}
}

static void named_steps_alone_are_not_called_barriers(G_GNUC_UNUSED void **state)
{
	g_autofree char *text =
		report_of(JOB(TWICE_THE_WORK), NAMED_STEPS
			  "UPDATE frames SET name = 'pause' WHERE name = 'GOMP_barrier'");

	assert_says(text, "The others wait for thread 1001 in the steps of");
	assert_omits(text, "barrier");
}

static void filters_that_keep_nothing_say_what_there_is(G_GNUC_UNUSED void **state)
{
	g_autoptr(GArray) absent = NULL;

	assert_true(ranges_parse("500-600", &absent));
	g_autofree char *steps = report_with(JOB(), "", (struct selection){ .steps = absent });
	g_autofree char *tids = report_with(JOB(), "", (struct selection){ .tids = absent });
	g_autofree char *slow = report_with(JOB(), "", (struct selection){ .slow_steps = true });

	assert_says(steps, "^No samples pass the filters: the steps are numbered 0 to 99");
	assert_omits(steps, "straggler");
	assert_says(tids, "^No samples pass the filters: .* 1000 to 1001");
	assert_says(slow, "^No samples pass the filters: no step is slow");
}

static void a_run_of_milliseconds_names_no_cpu(G_GNUC_UNUSED void **state)
{
	const char *crowded = NO_STEPS RUNNING(
		50, 50) "UPDATE windows SET preempted_ns = running_ns, preempted_by = 1";
	g_autofree char *brief = report_of((struct madeup){ .workers = 2, .steps = 3 }, crowded);
	g_autofree char *longer = report_of(JOB(), crowded);

	assert_says(brief, "^Too short to judge");
	assert_omits(brief, "What to try");
	assert_says(longer, "^The job is held back on most CPUs alike");
}

static void spinning_is_marked_and_needs_no_symbols(G_GNUC_UNUSED void **state)
{
	g_autofree char *unnamed = g_strdup_printf(
		"UPDATE frames SET kind = %d WHERE name = 'GOMP_barrier';", FRAME_UNNAMED);
	g_autofree char *unflagged = g_strconcat(unnamed, NO_BARRIERS, NULL);
	g_autofree char *spinning = report_of(JOB(TWICE_THE_WORK), unnamed);
	g_autofree char *working = report_of(JOB(TWICE_THE_WORK), unflagged);

	assert_says(spinning, "GOMP_barrier solver spinning");
	assert_omits(spinning, "dbgsym|refine solver spins");
	assert_says(working, "dbgsym");
}

static void a_thread_of_the_same_process_is_named_by_its_tid(G_GNUC_UNUSED void **state)
{
	g_autofree char *fed = report_of(JOB(), RUNNING(50, 50) FED_BY_SECOND);
	g_autofree char *preempted =
		report_of(JOB(.faults = { { 1, FAULT_ON_CPU, 0, .part = PART_PREEMPTED } }),
			  "UPDATE tasks SET pid = 900, tid = 1001, name = 'solver'");

	assert_says(fed, "input from solver \\(thread 1001\\).* with `--wall`");
	assert_says(preempted, "preempted by another thread of its process, 1001");
	assert_says(preempted, "Thread 1000 \\(solver\\) and thread 1001");
}

static void a_stage_that_waits_for_another_is_not_starved(G_GNUC_UNUSED void **state)
{
	g_autofree char *text =
		report_of(JOB(), RUNNING(50, 50) FED_BY_SECOND
			  "UPDATE sites SET named = 1, source = 'markers';"
			  "INSERT INTO fragments SELECT number, 'fwd', t.id - 1, 0, t.id,"
			  " s.start_ns + (t.id - 1) * 4000000, s.start_ns + t.id * 4000000, NULL "
			  "FROM steps s, threads t");

	assert_says(text, "^The pipeline.s stages are idle for 61% of a step. .*What to try");
	assert_omits(text, "input");
}

static void one_of_two_recordings_of_a_host_is_not_called_the_host(G_GNUC_UNUSED void **state)
{
	g_autofree char *one = report_of(JOB(.hosts = 2, .host_name = "n", TWICE_THE_WORK), "");
	g_autofree char *two = report_of(JOB(.hosts = 2, TWICE_THE_WORK), "");

	assert_says(one, "^Thread 1001 ");
	assert_says(two, "^Host node1 ");
}

static void lateness_at_one_site_of_many_says_in_how_many_steps(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_with(
		JOB(.sites = 4, .jitter = 0.001,
		    .faults = { { .size = 0.15, .who = 1, .site = madeup_site_names[1] } }),
		"", (struct selection){ 0 });

	assert_int_equal(diagnosis->stragglers->len, 1);
	assert_says(g_array_index(diagnosis->stragglers, struct straggler, 0).text,
		    "late on average in 25 of the steps");
	assert_int_equal(diagnosis->findings->len, 0);
	assert_says(diagnosis->verdict, "^No straggler worth mending: thread 1001 .* only 3.6%");
}

static void the_metric_of_an_early_cpu_is_zero(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		diagnose_with(JOB(TWICE_THE_WORK), "", (struct selection){ 0 });
	g_autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	write_metrics(out, diagnosis, &(struct running_totals){ 0 });
	fclose(out);
	assert_says(text, "cprof_cpu_late_seconds\\{.*cpu=\"0\"\\} 0\n");
}

static const struct finding *finding_at(const struct diagnosis *diagnosis, guint index)
{
	assert_true(index < diagnosis->findings->len);
	return &g_array_index(diagnosis->findings, struct finding, index);
}

static void a_healthy_job_has_no_finding_and_no_caveat(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_with(JOB(), "", (struct selection){ 0 });

	assert_int_equal(diagnosis->findings->len, 0);
	assert_int_equal(diagnosis->caveats->len, 0);
	assert_says(diagnosis->verdict, "^No straggler");
}

static void a_long_serial_section_comes_before_a_slight_straggler(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_with(
		JOB(.sites = 2, .serial_section = true, .jitter = 0.001,
		    .faults = { { .size = 0.3, .who = 1, .site = madeup_site_names[0] } }),
		"", (struct selection){ 0 });

	/* Of a round's 23 ms, 10 are serial and 3 are the straggler's. */
	assert_int_equal(finding_at(diagnosis, 0)->kind, FINDING_SERIAL);
	assert_float_equal(finding_at(diagnosis, 0)->saving, 10.0 / 23, 0.02);
	assert_float_equal(finding_at(diagnosis, 0)->shared_saving, 5.0 / 23, 0.02);
	assert_int_equal(finding_at(diagnosis, 1)->kind, FINDING_STRAGGLER);
	assert_float_equal(finding_at(diagnosis, 1)->saving, 3.0 / 23, 0.02);
	assert_string_equal(diagnosis->verdict, finding_at(diagnosis, 0)->text);
	assert_omits(diagnosis->verdict, "No straggler");
}

static void two_equally_late_workers_are_not_a_healthy_job(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_with(
		(struct madeup){ .workers = 8,
				 .steps = 100,
				 .jitter = 0.001,
				 .faults = { { .size = 1, .who = 1 }, { .size = 1, .who = 2 } } },
		"", (struct selection){ 0 });

	assert_int_equal(diagnosis->stragglers->len, 2);
	assert_true(finding_at(diagnosis, 0)->saving > 0.3);
}

static void the_code_to_change_is_not_the_call_that_waits(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		diagnose_with(JOB(.faults = { { .size = 1,
						.who = 1,
						.part = PART_BLOCKED,
						.function = "take;pthread_mutex_lock" } }),
			      WALL, (struct selection){ 0 });
	const struct finding *finding = finding_at(diagnosis, 0);

	assert_int_equal(finding->functions->len, 1);
	assert_string_equal(g_array_index(finding->functions, char *, 0), "take");
	assert_true(finding->shared_saving == NO_VALUE);
}

static void each_limit_to_trust_is_one_caveat_and_in_the_text(G_GNUC_UNUSED void **state)
{
#define COUNT(name) "INSERT INTO counts(time_ns, name, value) SELECT end_ns, '" name "', 7 FROM run"
	static const struct {
		const char *sql, *kind, *says;
	} cases[] = {
		{ "UPDATE run SET command_end = 'exited', command_code = 3", "command-failed",
		  "status 3" },
		{ "UPDATE run SET command_end = 'signalled', command_code = 9", "command-failed",
		  "killed by signal 9" },
		{ "UPDATE run SET cut_short = 'the disk filled'", "ended-early",
		  "the disk filled" },
		{ "UPDATE run SET finished = 0", "unfinished", "not finished" },
		{ COUNT("ring-full"), "lost-samples", "A full ring lost 7 of" },
		{ COUNT("no-stack"), "truncated-stacks", "7 samples came without a stack" },
		{ COUNT("lost-mappings"), "unnamed-code", "mappings were missed" },
		{ COUNT("steps-left-out"), "steps-missed", "incomplete: 7" },
		{ COUNT("fragment-marks-skipped"), "fragments-missed", "cut off: 7" },
		{ COUNT("readings-skipped"), "readings-missed", "gauges: 7" },
		{ NO_STEPS, "no-steps", "No barrier was seen" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(diagnosis_t) diagnosis =
			diagnose_with(JOB(), cases[i].sql, (struct selection){ 0 });
		g_autofree char *text = report_of(JOB(), cases[i].sql);

		assert_says(text, cases[i].says);
		assert_int_equal(diagnosis->caveats->len, 1);
		assert_string_equal(g_array_index(diagnosis->caveats, struct caveat, 0).kind,
				    cases[i].kind);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sharing_work_out_saves_less_than_removing_it),
		cmocka_unit_test(a_function_that_only_calls_others_is_among_the_call_paths),
		cmocka_unit_test(a_job_that_mostly_sleeps_is_pointed_to_wall),
		cmocka_unit_test(idle_helpers_and_sleep_at_barriers_get_no_suggestion),
		cmocka_unit_test(a_worker_that_waits_for_a_busy_one_is_not_blocked),
		cmocka_unit_test(with_wall_the_wait_is_named_with_its_call),
		cmocka_unit_test(named_steps_alone_are_not_called_barriers),
		cmocka_unit_test(filters_that_keep_nothing_say_what_there_is),
		cmocka_unit_test(a_run_of_milliseconds_names_no_cpu),
		cmocka_unit_test(spinning_is_marked_and_needs_no_symbols),
		cmocka_unit_test(a_thread_of_the_same_process_is_named_by_its_tid),
		cmocka_unit_test(a_stage_that_waits_for_another_is_not_starved),
		cmocka_unit_test(one_of_two_recordings_of_a_host_is_not_called_the_host),
		cmocka_unit_test(lateness_at_one_site_of_many_says_in_how_many_steps),
		cmocka_unit_test(the_metric_of_an_early_cpu_is_zero),
		cmocka_unit_test(a_healthy_job_has_no_finding_and_no_caveat),
		cmocka_unit_test(a_long_serial_section_comes_before_a_slight_straggler),
		cmocka_unit_test(two_equally_late_workers_are_not_a_healthy_job),
		cmocka_unit_test(the_code_to_change_is_not_the_call_that_waits),
		cmocka_unit_test(each_limit_to_trust_is_one_caveat_and_in_the_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
