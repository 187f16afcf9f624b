/* A damaged recording, through the reader, the diagnosis and each output. */
#include "damage.h"
#include "diagnosis/diagnosis_json.h"
#include "model/timeline.h"
#include "outputs.h"
#include "pipeline/policies.h"
#include "report/diagnose.h"
#include "specimens.h"

/* What is done with a recording, after the formats, which have the bits below these. */
enum use {
	USE_DIFF = 1 << 8,
	USE_DIFF_BACKWARDS = 1 << 9,
	USE_SCHEDULE = 1 << 10,
	USE_METRICS = 1 << 11,
	USE_CACHE = 1 << 12,
};

/* A trace has an event for each window, even an empty one, and is slow to parse back. */
#define MAX_TRACED_STEPS 2000

#define HUGE_NUMBER ":-?(\\d{19}|[0-9.]+e\\d\\d)"

#define HARMED_SEEDS 32
#define HARMED_SEED_BYTES 80

static char *damaged_path;

static struct selection take_selection(struct fuzz_input *input)
{
	struct selection selection = { 0 };
	unsigned filter = take_choice(input, 16);

	if (filter == 1)
		ranges_parse("1-9", &selection.steps);
	else if (filter == 2)
		ranges_parse("1001", &selection.tids);
	else if (filter == 3)
		ranges_parse("1", &selection.cpus);
	selection.slow_steps = filter == 4;
	return selection;
}

static void compare(const struct report *damaged, enum specimen specimen, unsigned uses)
{
	g_autoptr(job_t) job = job_open((const char *[]){ specimen_path(specimen), NULL }, NULL);
	g_autoptr(diagnosis_t) diagnosis =
		diagnose(job, &(struct diagnose_options){ .selection = *damaged->selection }, NULL);
	struct report sound = { job, damaged->selection, .diagnosis = diagnosis };

	if (uses & USE_DIFF)
		check_diff(&sound, damaged);
	if (uses & USE_DIFF_BACKWARDS)
		check_diff(damaged, &sound);
}

static void schedule(struct reader *reader)
{
	static const char *const policies[] = { NULL, "gpipe", "1f1b" };
	g_autoptr(pipeline_t) pipeline = pipeline_load(reader, NULL, NULL);

	for (size_t i = 0; pipeline->typical && i < G_N_ELEMENTS(policies); i++) {
		g_autoptr(GPtrArray) rules = rules_create();
		g_autoptr(GError) error = NULL;

		if (!policies[i] ||
		    policy_add_rules(policy_named(policies[i], NULL), pipeline, rules, &error))
			check_schedule(pipeline, rules);
		else
			check_error(error);
	}
}

static bool is_used(const struct format *format, size_t index, struct job *job, unsigned uses)
{
	return uses >> index & 1 &&
	       (format->write != write_trace || job_timeline(job)->steps->len <= MAX_TRACED_STEPS);
}

/* A missing text or a real that is no number would keep a diagnosis from ever being cached. */
static void check_cacheable(const struct diagnosis *diagnosis)
{
	g_autoptr(json_t) json = diagnosis_to_full_json(diagnosis);
	g_autoptr(diagnosis_t) copy = diagnosis_from_json(json);
	g_autofree char *text = copy ? NULL : json_dumps(json, JSON_COMPACT);

	if (text && !g_regex_match_simple(HUGE_NUMBER, text, 0, 0))
		g_error("this does not read back: %s", text);
}

static void check_totals(const struct diagnosis *diagnosis)
{
	const struct sample_totals *samples = &diagnosis->samples;

	g_assert_true(diagnosis->verdict && *diagnosis->verdict);
	if (diagnosis->findings->len)
		g_assert_cmpstr(diagnosis->verdict, ==,
				g_array_index(diagnosis->findings, struct finding, 0).text);
	g_assert_cmpint(samples->taken, ==, samples->kept + samples->lost);
	g_assert_cmpint(samples->lost, >=, 0);
	g_assert_cmpint(diagnosis->selected_samples, <=, samples->kept);
	g_assert_cmpint(diagnosis->steps.median_ns, >=, 0);
	g_assert_cmpint(diagnosis->steps.median_ns, <=, diagnosis->steps.max_ns);
}

static bool use(struct report *report, enum specimen specimen, unsigned uses, GError **error)
{
	struct job *job = report->job;
	g_autoptr(diagnosis_t) diagnosis =
		diagnose(job, &(struct diagnose_options){ .selection = *report->selection }, error);
	const struct format *format;

	if (!diagnosis)
		return false;
	check_totals(diagnosis);
	report->diagnosis = diagnosis;
	for (size_t i = 0; (format = format_at(i)); i++)
		if (is_used(format, i, job, uses))
			check_format(format, report);
	if (uses & USE_CACHE)
		check_cacheable(diagnosis);
	if (uses & USE_METRICS)
		check_metrics(diagnosis);
	if (uses & (USE_DIFF | USE_DIFF_BACKWARDS) && job->hosts == 1)
		compare(report, specimen, uses);
	if (uses & USE_SCHEDULE)
		schedule(job->readers[0]);
	return job_check(job, error);
}

/* Outputs that need no findings meet the damage first. */
static void use_briefly(const char *const *paths, struct report report, unsigned uses)
{
	g_autoptr(job_t) job = job_open(paths, NULL);
	struct diagnose_options options = { .selection = *report.selection };
	g_autoptr(diagnosis_t) brief = job ? diagnose_briefly(job, &options, NULL) : NULL;
	const struct format *format;

	report.job = job;
	report.diagnosis = brief;
	if (!brief)
		return;
	for (size_t i = 0; (format = format_at(i)); i++)
		if (is_used(format, i, job, uses) && format->needs != NEEDS_DIAGNOSIS)
			check_format(format, &report);
	if (uses & USE_SCHEDULE)
		schedule(job->readers[0]);
}

static bool run(struct fuzz_input *input)
{
	enum specimen specimen = take_choice(input, SPECIMEN_COUNT);
	unsigned uses = take_number(input, 2);
	struct selection selection = take_selection(input);
	struct report report = { .selection = &selection, .roots = take_choice(input, BY_TIME) };
	const char *paths[] = { damaged_path, NULL, NULL };
	g_autoptr(GError) error = NULL;

	if (specimen >= SPECIMEN_HOST) {
		unsigned host = (specimen - SPECIMEN_HOST) % 2;

		paths[host] = damaged_path;
		paths[!host] = specimen_path(host ? specimen - 1 : specimen + 1);
	}
	damage_recording(input, specimen_path(specimen), damaged_path);
	g_autoptr(job_t) job = report.job = job_open(paths, &error);
	bool reported = job && use(&report, specimen, uses, &error);

	if (!reported) {
		check_error(error);
		use_briefly(paths, report, uses);
	}
	selection_clear(&selection);
	return reported;
}

/* Each specimen undamaged, for every use; and then many kinds of harm that leave a report. */
static void set_up(GPtrArray *seeds)
{
	damaged_path = scratch_path("damaged.cprof");
	for (enum specimen specimen = 0; specimen < SPECIMEN_COUNT; specimen++)
		put_number(add_seed(seeds), specimen | UINT16_MAX << 8, 6);
	add_random_seeds(seeds, HARMED_SEEDS, HARMED_SEED_BYTES);
}

const struct fuzz_target fuzz_target = { "a damaged recording gives one line of error, or a report",
					 300, set_up, run };
