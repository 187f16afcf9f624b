#include <signal.h>
#include <stdlib.h>

#include "base/outfile.h"
#include "base/privilege.h"
#include "cli/commands.h"
#include "output/schedule.h"
#include "pipeline/policies.h"
#include "pipeline/replay.h"

static bool check_call(const struct options *options, GError **error)
{
	if (!options->files->len)
		return fail_usage(
			error,
			"schedule needs a recording; make one with -o FILE.cprof, and name it");
	if (options->check && !options->policy && !options->rules)
		return fail_usage(error, "--check has nothing to check; add --rules or --policy");
	if (options->format->write != write_text && options->format->write != write_json)
		return fail_usage(error, "a schedule has no --format %s; choose text or json",
				  options->format->name);
	return true;
}

static struct pipeline *load_file(const char *path, GError **error)
{
	struct reader *reader = reader_open(path, error);

	if (!reader)
		return NULL;
	g_autoptr(pipeline_t) pipeline = pipeline_load(reader, NULL, NULL);
	bool ok = reader_check(reader, error);

	reader_close(reader);
	if (ok && !pipeline->typical && pipeline->left_out)
		ok = fail(error,
			  "%s has no whole step of at most %d fragments; record for longer, or "
			  "mark larger pieces",
			  path, MAX_STEP_FRAGMENTS);
	if (ok && pipeline->truncated)
		warn_once("only the first %d fragments of %s are read", MAX_FRAGMENT_ROWS, path);
	return ok ? g_steal_pointer(&pipeline) : NULL;
}

/* Of a job's recordings, the one that has fragments. */
static struct pipeline *load(char *const *paths, GError **error)
{
	g_autoptr(pipeline_t) found = NULL;
	const char *found_in = NULL;

	for (char *const *path = paths; *path; path++) {
		g_autoptr(pipeline_t) pipeline = load_file(*path, error);

		if (!pipeline)
			return NULL;
		if (!pipeline->typical)
			continue;
		if (found) {
			fail(error,
			     "%s and %s both have fragments, and share no clock to order them by; "
			     "--check each alone, or record all stages on one host",
			     found_in, *path);
			return NULL;
		}
		found = g_steal_pointer(&pipeline);
		found_in = *path;
	}
	if (!found)
		fail(error,
		     "%s has no fragments; mark them with cprof_fragment_begin() and "
		     "cprof_fragment_end(), and record again",
		     *paths);
	return g_steal_pointer(&found);
}

static bool show(const struct options *options, const struct pipeline *pipeline,
		 const GPtrArray *rules, const struct order *order, GError **error)
{
	g_autofree struct span *predicted = replay(pipeline, order, options->check ? NULL : error);
	const struct span *observed = pipeline->typical->spans;

	if (!predicted && !options->check)
		return false;
	struct schedule_report report = { pipeline,
					  { observed, measure_step(pipeline, observed) },
					  .violations = check_steps(pipeline, order),
					  .rules = rules->len,
					  .colour = stream_takes_colour(stdout) };

	if (predicted)
		report.predicted =
			(struct shown_step){ predicted, measure_step(pipeline, predicted) };
	if (options->format->write == write_json)
		write_schedule_json(stdout, &report);
	else if (options->check)
		write_check_text(stdout, &report);
	else
		write_schedule_text(stdout, &report);
	g_array_unref(report.violations.list);
	return stream_finish(stdout, "to standard output", error) &&
	       !(options->check && report.violations.count);
}

static bool schedule(const struct options *options, GError **error)
{
	const struct policy *policy = options->policy ? policy_named(options->policy, error) : NULL;
	g_autoptr(GPtrArray) own_rules = rules_create();
	g_autoptr(GPtrArray) rules = rules_create();

	if ((options->policy && !policy) || !check_call(options, error) ||
	    (options->rules && !rules_read(own_rules, options->rules, error)))
		return false;
	privilege_drop((const char *const *)options->files->pdata, NULL);
	g_autoptr(pipeline_t) pipeline = load((char *const *)options->files->pdata, error);

	if (!pipeline || (policy && !policy_add_rules(policy, pipeline, rules, error)))
		return false;
	/* After the policy's, so that a contradiction is reported at the user's line. */
	g_ptr_array_extend_and_steal(rules, g_steal_pointer(&own_rules));
	g_autoptr(order_t) order = order_create(pipeline, rules, error);

	return order && show(options, pipeline, rules, order, error);
}

int run_schedule(struct options *options, GError **error)
{
	signal(SIGPIPE, SIG_IGN);
	return schedule(options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
