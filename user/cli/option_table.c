#include "cli/option_table.h"

#include <stddef.h>
#include <string.h>

#include "base/text.h"
#include "probes/wanted.h"
#include "sources/events.h"

#define MAX_FREQUENCY_HZ 1000000
#define MIN_WINDOW_NS NS_PER_MS
#define MIN_PERIOD_NS (500 * NS_PER_MS)
#define MIN_STACK_KIB 4
#define MAX_STACK_KIB 8192
#define MAX_JOBS 256
#define MAX_FLOOR_PERCENT 1000

static bool take_number(const char *option, const char *value, int64_t least, int64_t most,
			int64_t *number, GError **error)
{
	return g_ascii_string_to_signed(value, 10, least, most, number, NULL) ||
	       fail_usage(error,
			  "%s %s will not do; give a whole number from %" PRId64 " to %" PRId64,
			  option, value, least, most);
}

static bool take_time(const char *option, const char *value, int64_t *ns, GError **error)
{
	return parse_duration(value, ns) ||
	       fail_usage(error, "%s %s is no length of time; write it like 10, 2.5s, 500ms or 5m",
			  option, value);
}

static bool take_list(const char *option, const char *value, GArray **ranges, GError **error)
{
	return ranges_parse(value, ranges) ||
	       fail_usage(error, "%s %s is no list of numbers; write it like 3 or 3,10-20", option,
			  value);
}

static bool take_pids(struct options *options, const char *value, GError **error)
{
	/* `-p "$(pgrep solver)"` has them on lines of their own. */
	g_auto(GStrv) words = g_strsplit_set(value, ", \n", -1);
	guint before = options->session.pids->len;

	for (char **word = words; *word; word++) {
		int64_t number;

		if (**word && !g_ascii_string_to_signed(*word, 10, 1, INT32_MAX, &number, NULL))
			return fail_usage(error, "-p %s is no PID; give numbers, as in -p 41,42",
					  value);
		if (**word)
			g_array_append_vals(options->session.pids, &(uint32_t){ number }, 1);
	}
	return options->session.pids->len > before ||
	       fail_usage(error, "-p was given no PID; give numbers, as in -p 41,42");
}

static bool take_cgroup(struct options *options, const char *value, G_GNUC_UNUSED GError **error)
{
	options->session.cgroup = value;
	return true;
}

static bool take_frequency(struct options *options, const char *value, GError **error)
{
	int64_t hz = 0;
	bool ok = take_number("-F", value, 1, MAX_FREQUENCY_HZ, &hz, error);

	options->session.frequency_hz = (int)hz;
	return ok;
}

static bool take_event(struct options *options, const char *value, GError **error)
{
	if (options->session.event)
		return fail_usage(error, "-e %s is a second event; give one", value);
	options->session.event = event_named(value, error);
	return options->session.event != NULL;
}

static bool take_duration(struct options *options, const char *value, GError **error)
{
	return take_time("-d", value, &options->session.duration_ns, error);
}

static bool take_order(struct options *options, const char *value, GError **error)
{
	options->session.fixed_order = g_str_equal(value, "fixed");
	return options->session.fixed_order || g_str_equal(value, "shuffle") ||
	       fail_usage(error, "there is no --order %s; choose shuffle or fixed", value);
}

static bool take_source(struct options *options, const char *value, GError **error)
{
	options->session.source = g_str_equal(value, "auto") ? NULL : g_intern_string(value);
	return !options->session.source || g_str_equal(value, "bpf") ||
	       g_str_equal(value, "perf") ||
	       fail_usage(error, "there is no --source %s; choose auto, bpf or perf", value);
}

static bool take_seed(struct options *options, const char *value, GError **error)
{
	int64_t seed = 0;
	bool ok = take_number("--seed", value, 0, UINT32_MAX, &seed, error);

	options->session.seed = seed;
	return ok;
}

static bool take_wanted(struct options *options, const char *option, const char *value,
			enum mark_kind kind, GError **error)
{
	struct wanted *wanted = wanted_parse(option, value, kind, error);

	if (wanted)
		g_ptr_array_add(options->session.wanted, wanted);
	return wanted != NULL;
}

/* By its start, so that a misspelt time is refused as one. A file's name may begin with a digit. */
static bool is_meant_as_time(const char *value)
{
	const char *number = value + strspn(value, " +-");

	return *value == '-' || (g_ascii_isdigit(number[*number == '.']) && !strchr(value, ':'));
}

static bool take_step(struct options *options, const char *value, GError **error)
{
	if (!g_str_equal(options->session.step, "auto"))
		return fail_usage(error, "--step %s follows --step %s; give one", value,
				  options->session.step);
	options->session.step = value;
	options->session.probes = !g_str_equal(value, "none") && !is_meant_as_time(value);
	options->session.step_is_auto = g_str_equal(value, "auto") ||
					g_str_equal(value, STEP_BY_ITERATION) ||
					g_str_equal(value, STEP_BY_BARRIERS);
	if (options->session.step_is_auto || g_str_equal(value, "none"))
		return true;
	if (g_str_has_prefix(value, "auto:") && value[strlen("auto:")] != ':')
		return fail_usage(error,
				  "there is no --step %s; choose " STEP_BY_ITERATION
				  " or " STEP_BY_BARRIERS ", or write ./%s for a file's function",
				  value, value);
	if (options->session.probes)
		return take_wanted(options, "--step", value, MARK_STEP, error);
	if (!parse_duration(value, &options->session.window_ns) ||
	    options->session.window_ns < MIN_WINDOW_NS)
		return fail_usage(
			error, "--step %s is no time of 1 ms or more; write it like 100ms", value);
	if (!g_ascii_isalpha(value[strlen(value) - 1]))
		warn_once("--step %s means windows of %s, with no barriers watched; add a unit "
			  "(%ss, %sms), or pick steps by number with --steps",
			  value, duration_text((double)options->session.window_ns).s, value, value);
	return true;
}

static bool take_wait(struct options *options, const char *value, GError **error)
{
	bool usdt = g_str_has_prefix(value, "usdt:");

	return take_wanted(options, "--wait", value, usdt ? MARK_ARRIVE : MARK_NAMED_BARRIER,
			   error);
}

static bool take_stack_limit(struct options *options, const char *value, GError **error)
{
	int64_t kib = 0;
	bool ok = take_number("--stack-limit", value, MIN_STACK_KIB, MAX_STACK_KIB, &kib, error);

	options->session.stack_limit_bytes = kib * KIB;
	return ok;
}

static bool take_output(struct options *options, const char *value, GError **error)
{
	if (!g_str_has_suffix(value, ".cprof")) {
		g_ptr_array_add(options->outputs, (char *)value);
		return format_of_path(value, error) != NULL;
	}
	if (options->recording)
		return fail_usage(error, "-o %s is a second recording; make one, and copy it",
				  value);
	options->recording = value;
	return true;
}

static bool take_format(struct options *options, const char *value, GError **error)
{
	options->format = format_named(value ? value : "folded", error);
	return options->format != NULL;
}

static bool take_by(struct options *options, const char *value, GError **error)
{
	static const GDebugKey splits[] = { { "thread", BY_THREAD },
					    { "cpu", BY_CPU },
					    { "step", BY_STEP },
					    { "fragment", BY_FRAGMENT },
					    { "state", BY_STATE } };
	g_auto(GStrv) words = g_strsplit(value, ",", -1);

	for (char **word = words; *word; word++) {
		unsigned split = 0;

		for (size_t i = 0; i < G_N_ELEMENTS(splits); i++)
			split |=
				g_str_equal(g_strstrip(*word), splits[i].key) ? splits[i].value : 0;
		if (!split)
			return fail_usage(error,
					  "there is no --by %s; choose from thread, cpu, step, "
					  "fragment and state",
					  *word);
		options->roots |= split;
	}
	return true;
}

static bool take_rows(struct options *options, const char *value, GError **error)
{
	return take_number("--top", value, 1, INT32_MAX, &options->rows, error);
}

static bool take_tids(struct options *options, const char *value, GError **error)
{
	return take_list("--tid", value, &options->analysis.selection.tids, error);
}

static bool take_cpus(struct options *options, const char *value, GError **error)
{
	return take_list("--cpu", value, &options->analysis.selection.cpus, error);
}

static bool take_steps(struct options *options, const char *value, GError **error)
{
	struct selection *selection = &options->analysis.selection;

	selection->slow_steps |= g_str_equal(value, "slow");
	return g_str_equal(value, "slow") || take_list("--steps", value, &selection->steps, error);
}

static bool take_stretch(struct options *options, const char *value, GError **error)
{
	struct range *time = &options->analysis.selection.time;

	if (time->last)
		return fail_usage(error, "--time %s is a second stretch; give one", value);
	if (!time_range_parse(value, time))
		return fail_usage(error,
				  "--time %s is no stretch of the run; write it like 2s-30s, or "
				  "leave an end open, as in 2s- and -30s",
				  value);
	return time->first < time->last ||
	       fail_usage(error,
			  "--time %s does not end after it begins; give the earlier time first",
			  value);
}

/* Only a query to the server gives it a value. */
static bool take_critical(struct options *options, const char *value, GError **error)
{
	options->analysis.selection.critical = !value || !*value || g_str_equal(value, "1");
	return options->analysis.selection.critical || g_str_equal(value, "0") ||
	       fail_usage(error, "there is no critical=%s; give 1 or 0", value);
}

static bool take_jobs(struct options *options, const char *value, GError **error)
{
	int64_t threads = 0;
	bool ok = take_number("--jobs", value, 1, MAX_JOBS, &threads, error);

	options->analysis.threads = (int)threads;
	return ok;
}

static bool take_deadline(struct options *options, const char *value, GError **error)
{
	return take_time("--deadline", value, &options->analysis.deadline_ns, error);
}

static bool take_every(struct options *options, const char *value, GError **error)
{
	return take_time("--every", value, &options->session.every_ns, error) &&
	       (options->session.every_ns >= MIN_PERIOD_NS ||
		fail_usage(error, "--every %s is too often; give 500ms or more", value));
}

static bool take_keep(struct options *options, const char *value, GError **error)
{
	return take_number("--keep", value, 1, INT32_MAX, &options->keep, error);
}

static bool take_listen(struct options *options, const char *value, G_GNUC_UNUSED GError **error)
{
	options->listen = value;
	return true;
}

static bool take_token_file(struct options *options, const char *value,
			    G_GNUC_UNUSED GError **error)
{
	options->token_file = value;
	return true;
}

static bool take_span(struct options *options, const char *value, GError **error)
{
	return take_time("--window", value, &options->span_ns, error) &&
	       (options->span_ns >= NS_PER_S ||
		fail_usage(error, "--window %s is too short; give 1s or more", value));
}

static bool take_floor(struct options *options, const char *value, GError **error)
{
	int64_t percent = 0;
	bool ok = take_number("--floor", value, 0, MAX_FLOOR_PERCENT, &percent, error);

	options->noise_floor = (double)percent / 100;
	return ok;
}

static bool take_policy(struct options *options, const char *value, GError **error)
{
	if (options->policy)
		return fail_usage(error, "--policy %s is a second policy; give one", value);
	options->policy = value;
	return true;
}

static bool take_rules(struct options *options, const char *value, GError **error)
{
	if (options->rules)
		return fail_usage(error, "--rules %s is a second file; put all rules in one",
				  value);
	options->rules = value;
	return true;
}

#define SAMPLING (FOR_RECORD | FOR_SERVE | FOR_TOP)
#define SHOWING (FOR_RECORD | FOR_REPORT)
#define ANY (~0U)
#define TAKES(function) (function), 0
#define SETS(flag) NULL, offsetof(struct options, flag)

/* clang-format off */
const struct option_row option_rows[] = {
	{ "pid", 'p', "PID[,PID...]", SAMPLING, TAKES(take_pids),
	  .help = "these processes with their descendants, present and future",
	  .section = "What to profile" },
	{ "no-children", 0, NULL, SAMPLING, SETS(session.no_children), .help = "without the descendants" },
	{ "all", 'a', NULL, SAMPLING, SETS(all),
	  .help = "every process that we can see, and kernel threads (the default)" },
	{ "cgroup", 0, "PATH", SAMPLING, TAKES(take_cgroup), .help = "that cgroup and those below it" },

	{ "frequency", 'F', "HZ", SAMPLING, TAKES(take_frequency),
	  .help = "samples a second on each CPU (99)", .section = "How to sample" },
	{ "event", 'e', "EVENT", FOR_RECORD, TAKES(take_event),
	  .help = "sample on cycles, instructions, cache-misses, branch-misses or page-faults" },
	{ "duration", 'd', "TIME", SAMPLING, TAKES(take_duration),
	  .help = "stop after 10, 2.5s, 500ms, 5m (at Ctrl-C, or when the target ends)" },
	{ "window", 0, "TIME", FOR_SERVE | FOR_TOP, TAKES(take_span),
	  .help = "how much of a live run to keep (serve: 3m, top: 10s)" },
	{ "step", 0, "WHAT", SAMPLING, TAKES(take_step),
	  .help = "auto[:iteration|:barriers], none, a time, [FILE:]SYMBOL, usdt:PROVIDER:NAME" },
	{ "wait", 0, "[FILE:]SYMBOL", SAMPLING, TAKES(take_wait),
	  .help = "entering this function is a worker's arrival" },
	{ "wall", 0, NULL, SAMPLING & ~FOR_TOP, SETS(session.wall),
	  .help = "count the time that threads are off the CPU too" },
	{ "lines", 0, NULL, SAMPLING, SETS(session.lines),
	  .help = "record source lines, for flame graphs and stacks; text has none" },
	{ "source", 0, "auto|bpf|perf", SAMPLING, TAKES(take_source),
	  .help = "perf needs no root, and sees less (bpf if it is allowed)" },
	{ "order", 0, "shuffle|fixed", SAMPLING, TAKES(take_order),
	  .help = "the order in which CPUs are sampled (shuffle)" },
	{ "seed", 0, "N", SAMPLING, TAKES(take_seed), .help = "of the shuffle (random)" },
	{ "stack-limit", 0, "KIB", SAMPLING, TAKES(take_stack_limit),
	  .help = "how much of a stack to unwind (512)" },
	{ "unsafe-kernel", 0, NULL, SAMPLING, SETS(session.unsafe_kernel),
	  .help = "run on a kernel that may lock up when BPF reads a stack" },

	{ "floor", 0, "PERCENT", FOR_DIFF, TAKES(take_floor), .section = "How to compare",
	  .help = "how much two runs of one program may differ (10)" },

	{ "policy", 0, "NAME", FOR_SCHEDULE, TAKES(take_policy), .section = "Which schedule",
	  .help = "gpipe, 1f1b or serial, for the fragments named fwd and bwd" },
	{ "rules", 0, "FILE", FOR_SCHEDULE, TAKES(take_rules),
	  .help = "lines like fwd:0:1 -> bwd:0:0, each for one stage" },
	{ "check", 0, NULL, FOR_SCHEDULE, SETS(check),
	  .help = "list the steps that broke a rule, and exit with 1 if any did" },

	{ "output", 'o', "FILE", SHOWING | FOR_DIFF, TAKES(take_output),
	  .help = "also write FILE, in the format of its ending; repeatable", .section = "What to show" },
	{ "format", 0, "NAME", FOR_SCHEDULE | SHOWING | FOR_DIFF, TAKES(take_format),
	  .help = "what goes to standard output (text)" },
	{ "folded", 'f', NULL, SHOWING | FOR_DIFF, TAKES(take_format), .help = "the same as --format folded" },
	{ "by", 0, "WHAT", SHOWING, TAKES(take_by),
	  .help = "extra root frames in stacks: thread,cpu,step,fragment,state" },
	{ "top", 0, "N", SHOWING, TAKES(take_rows), .help = "rows in each table of the text report" },
	{ "tid", 0, "LIST", SHOWING, TAKES(take_tids), .help = "keep only these threads' samples" },
	{ "cpu", 0, "LIST", SHOWING | FOR_DIFF, TAKES(take_cpus), .help = "keep only these CPUs' samples" },
	{ "steps", 0, "10-20|slow", SHOWING | FOR_DIFF, TAKES(take_steps), .help = "keep only these steps" },
	{ "time", 0, "FROM-TO", SHOWING | FOR_DIFF, TAKES(take_stretch),
	  .help = "keep only this stretch of the run, like 2s-30s, 2s- or -30s" },
	{ "critical", 0, NULL, SHOWING | FOR_DIFF, TAKES(take_critical),
	  .help = "keep only the samples on the critical path" },
	{ "every", 0, "TIME", FOR_RECORD, TAKES(take_every),
	  .help = "write the outputs anew for each period; names may hold %t, %h and %p" },
	{ "keep", 0, "N", FOR_RECORD, TAKES(take_keep), .help = "delete all but the last N periods' files" },

	{ "eager", 0, NULL, FOR_RECORD | FOR_SERVE, SETS(eager), .section = "How to diagnose",
	  .help = "compute and cache the diagnosis before it is asked for" },
	{ "no-cache", 0, NULL, SHOWING | FOR_SERVE | FOR_DIFF, SETS(no_cache), .help = "neither read nor write the cache" },
	{ "deadline", 0, "TIME", SHOWING | FOR_SERVE, TAKES(take_deadline),
	  .help = "settle for a part of the run after this long" },
	{ "jobs", 'j', "N", SHOWING | FOR_SERVE | FOR_DIFF, TAKES(take_jobs), .help = "threads to use (one for each CPU, up to 8)" },

	{ "listen", 0, "[ADDR:]PORT", FOR_SERVE, TAKES(take_listen), .section = "How to serve",
	  .help = "where to listen; port 0 picks one (127.0.0.1:9464)" },
	{ "token-file", 0, "FILE", FOR_SERVE, TAKES(take_token_file),
	  .help = "read the token from FILE, or keep a new one there" },
	{ "no-token", 0, NULL, FOR_SERVE, SETS(no_token), .help = "answer anyone who can connect" },

	{ "verbose", 'v', NULL, SAMPLING | FOR_CHECK, SETS(session.verbose), .section = "Other",
	  .help = "show libbpf's messages" },
	{ "help", 'h', NULL, ANY, SETS(help), .help = "show this help" },
	{ "version", 'V', NULL, ANY, SETS(version), .help = "show the version" },
	{ 0 },
};
/* clang-format on */
