/* What to try next. Each rule only reads the finished diagnosis. */
#include "base/text.h"
#include "findings/findings.h"

#define MAX_FOR_STRAGGLERS 8
#define NAME_COLUMNS 60

/* Of the time in steps. Some serial work is part of any healthy job. */
#define MUCH_SERIAL 0.15

#define MUCH_TRUNCATED 0.10
#define ENOUGH_SAMPLES 50

#define SAVING(straggler) percent_text((straggler)->saving).s

/* A rule that applies writes its evidence, and what to do about it. */
struct advice {
	const struct diagnosis *diagnosis;
	const struct straggler *straggler; /* for the rules that are tried on each */
	GString *evidence, *action;
};

/* Backticks mark a command that we recommend, so the target's names may have none. */
static char *short_name(const char *name)
{
	return g_strdelimit(text_shorten(name, NAME_COLUMNS), "`", '\'');
}

static bool is_preempted_by(const struct straggler *straggler, enum task_role role)
{
	return straggler->cause == CAUSE_PREEMPTED && straggler->delayed_by &&
	       straggler->delayed_by_role == role;
}

static void outside_task_on_core(struct advice *advice)
{
	const struct straggler *found = advice->straggler;

	if (!is_preempted_by(found, ROLE_OUTSIDE))
		return;
	g_string_printf(advice->evidence,
			"%s shares CPU %" PRId64 " with the job, and costs it %s.",
			found->delayed_by, found->place.cpu, SAVING(found));
	if (found->delayed_by_pid)
		g_string_printf(advice->action,
				"Move it with `taskset -apc OTHER_CPUS %" PRId64
				"`, or give the job a cpuset of its own.",
				found->delayed_by_pid);
	else
		g_string_assign(advice->action, "Keep the job's workers off that CPU.");
}

static void profiler_on_core(struct advice *advice)
{
	if (!is_preempted_by(advice->straggler, ROLE_PROFILER))
		return;
	g_string_printf(advice->evidence, "The profiler itself delays CPU %" PRId64 ".",
			advice->straggler->place.cpu);
	g_string_assign(
		advice->action,
		"Lower -F, or start cprof-bpf under taskset on a CPU that the job does not use.");
}

static void shared_cpu(struct advice *advice)
{
	const struct straggler *found = advice->straggler;

	if (!is_preempted_by(found, ROLE_TARGET))
		return;
	g_string_printf(advice->evidence, "Thread %" PRId64 " (%s) and ", found->place.tid,
			found->place.name);
	if (found->delayed_by_tid == found->place.tid)
		g_string_append(advice->evidence, "another");
	else
		g_string_append_printf(advice->evidence, "thread %" PRId64 " (%s)",
				       found->delayed_by_tid, found->delayed_by);
	g_string_append_printf(advice->evidence,
			       " of the same job take turns on CPU %" PRId64 ", which costs %s.",
			       found->place.cpu, SAVING(found));
	g_string_assign(advice->action, "Give each a CPU of its own: see to taskset, OMP_PLACES or "
					"mpirun --bind-to, or start fewer workers.");
}

static void cpu_quota(struct advice *advice)
{
	const struct straggler *found = advice->straggler;

	if (found->cause != CAUSE_THROTTLED)
		return;
	g_string_printf(advice->evidence,
			"The job uses up its cgroup's CPU quota, which costs it %s.",
			SAVING(found));
	g_string_printf(advice->action,
			"Raise cpu.max (v1: cpu.cfs_quota_us) of the cgroup in /proc/%" PRId64
			"/cgroup, or start no more workers than it has CPUs for.",
			found->place.pid);
}

static void interrupt_on_core(struct advice *advice)
{
	const struct straggler *found = advice->straggler;
	const char *which = found->delayed_by ? found->delayed_by : "an interrupt";

	if (found->cause != CAUSE_INTERRUPTS)
		return;
	g_string_printf(advice->evidence, "On CPU %" PRId64 ", %s costs the job %s.",
			found->place.cpu, which, SAVING(found));
	if (g_str_has_prefix(which, "irq "))
		g_string_printf(advice->action,
				"Write other CPUs to /proc/irq/%ld/smp_affinity_list.",
				strtol(which + strlen("irq "), NULL, 10));
	else
		g_string_assign(advice->action,
				"Find its source with `watch -d cat /proc/interrupts "
				"/proc/softirqs` and move that, or keep the workers off this CPU.");
}

static void slow_core(struct advice *advice)
{
	const struct straggler *found = advice->straggler;

	if (found->cause != CAUSE_SLOW_CORE && found->cause != CAUSE_STEAL)
		return;
	g_string_printf(advice->evidence,
			"CPU %" PRId64 " gets less done than the others, which costs %s.",
			found->place.cpu, SAVING(found));
	g_string_assign(advice->action,
			found->cause == CAUSE_STEAL
				? "Ask for dedicated cores, or move the virtual machine."
				: "Compare its clock, its sibling and its NUMA node in `lscpu -e`, "
				  "or keep the workers off it.");
}

static void barrier_wait(struct advice *advice)
{
	const struct straggler *found = advice->straggler;

	if (found->cause != CAUSE_MORE_WORK && found->cause != CAUSE_BLOCKED &&
	    found->cause != CAUSE_MORE_WORK_OR_SLOW_CORE)
		return;
	g_autofree char *site = short_name(found->site ? found->site : "");
	g_autofree char *code = short_name(
		found->functions->len ? g_array_index(found->functions, char *, 0) : "its code");

	g_string_printf(advice->evidence,
			"The others wait for thread %" PRId64 " %s %s, for %s of the time.",
			found->place.tid,
			advice->diagnosis->steps.barriers_seen ? "at the barrier in"
							       : "in the steps of",
			site, SAVING(found));
	if (found->cause == CAUSE_BLOCKED)
		g_string_printf(
			advice->action,
			"Move the wait in %s out of the step, or to a thread that is no worker.",
			code);
	else
		g_string_printf(advice->action,
				"Share out its work in %s, for example with a dynamic schedule, "
				"to save %s; `--by thread -f` gives each thread's stacks.",
				code, percent_text(found->shared_saving).s);
}

static void blocked_workers(struct advice *advice)
{
	const struct diagnosis *diagnosis = advice->diagnosis;
	const struct blocking *blocking = &diagnosis->blocking;

	if (!blocking->notable || !diagnosis->samples.kept)
		return;
	g_string_printf(advice->evidence, "The working threads are blocked for %s of the time.",
			percent_text(blocking->share).s);
	if (!blocking->function) {
		g_string_assign(advice->action,
				diagnosis->run.wall
					? "Raise -F to see where they wait."
					: "Record with `--wall` to see where they wait.");
		return;
	}
	g_autofree char *function = short_name(blocking->function);
	bool at_lock = blocking->call &&
		       (strstr(blocking->call, "_mutex_") || strstr(blocking->call, "_rwlock_"));

	g_string_printf(advice->action,
			at_lock ? "Do less under the lock that %s waits for, or split it."
				: "Shorten the wait in %s, or overlap it with work. If it is for "
				  "another thread, `--by thread -f` shows what that one does.",
			function);
}

static void uneven_steps(struct advice *advice)
{
	const struct diagnosis *diagnosis = advice->diagnosis;

	if (diagnosis->stragglers->len || diagnosis->pipeline.steps ||
	    diagnosis->blocking.notable || diagnosis->steps.waiting < MUCH_WAITING ||
	    !diagnosis->sites->len)
		return;
	g_autofree char *site =
		short_name(g_array_index(diagnosis->sites, struct site_summary, 0).name);

	g_string_printf(advice->evidence, "Workers wait%s for %s of the time, most of all in %s.",
			diagnosis->steps.barriers_seen ? " at barriers" : "",
			percent_text(diagnosis->steps.waiting).s, site);
	g_string_assign(
		advice->action,
		diagnosis->steps.workers > diagnosis->run.cpus
			? "Start no more workers than there are CPUs."
		: diagnosis->steps.pattern == PATTERN_RARE
			? "See what runs in the slow steps with `--steps slow`, and have all "
			  "workers do it in the same step."
		: diagnosis->steps.barriers_seen
			? "Do more work between barriers, or hand it out in smaller pieces."
			: "See what they wait for with `--wall`.");
}

static void pipeline_bubble(struct advice *advice)
{
	const struct diagnosis *diagnosis = advice->diagnosis;

	if (!diagnosis->pipeline.steps || diagnosis->pipeline.bubble < MUCH_WAITING)
		return;
	g_string_printf(advice->evidence, "The pipeline's stages are idle for %s of a step.",
			percent_text(diagnosis->pipeline.bubble).s);
	g_string_assign(advice->action, "Use more microbatches, or try another order on a "
					"recording with `cprof-bpf schedule --policy 1f1b`.");
}

static void serial_section(struct advice *advice)
{
	const struct site_summary *most = NULL;

	array_each(struct site_summary, site, advice->diagnosis->sites)
		most = !most || site->serial_ns > most->serial_ns ? site : most;
	if (!most || advice->diagnosis->steps.serial < MUCH_SERIAL)
		return;
	g_autofree char *site = short_name(most->name);

	g_string_printf(advice->evidence,
			"One worker runs alone for %s of the time, most of all on the way to %s.",
			percent_text(advice->diagnosis->steps.serial).s, site);
	g_string_printf(advice->action,
			"More CPUs cannot shorten that: find it in thread %" PRId64
			" with `--by thread -f`, and share it out or overlap it.",
			most->team);
}

static bool is_in_target(const struct diagnosis *diagnosis, int64_t pid)
{
	array_each(struct thread_summary, thread, diagnosis->threads)
		if (thread->place.pid == pid)
			return true;
	return false;
}

static void starved_reader(struct advice *advice)
{
	const struct input *input = diagnosis_starved(advice->diagnosis);

	if (!input)
		return;
	g_string_printf(advice->evidence,
			"Thread %" PRId64 " (%s) lost %s, %s of its time, waiting for input from ",
			input->place.tid, input->place.name,
			duration_text((double)input->blocked_ns).s, percent_text(input->share).s);
	if (!input->feeder) {
		g_string_append(advice->evidence, "a socket.");
		g_string_assign(advice->action,
				"See to the sender and the network, or read further ahead.");
		return;
	}
	bool own = input->feeder_pid == input->place.pid;

	g_string_append_printf(advice->evidence, "%s (%s %" PRId64 "), %s at a time.",
			       input->feeder, own ? "thread" : "PID",
			       own ? input->feeder_tid : input->feeder_pid,
			       bytes_text((double)input->mean_bytes).s);
	g_string_assign(advice->action,
			"Run more feeders side by side, or find what slows this one with `--wall");
	if (!is_in_target(advice->diagnosis, input->feeder_pid))
		g_string_append_printf(advice->action, " -p %" PRId64, input->feeder_pid);
	g_string_append(advice->action, "`.");
}

static void empty_gauge(struct advice *advice)
{
	const struct gauge *gauge = diagnosis_empty_gauge(advice->diagnosis);
	bool windowed = advice->diagnosis->steps.source == SOURCE_WINDOW;

	if (!gauge)
		return;
	g_string_printf(advice->evidence, "When %s", gauge->name);
	if (*gauge->label)
		g_string_append_printf(advice->evidence, " (%s)", gauge->label);
	g_string_append_printf(
		advice->evidence,
		" runs dry, mostly in thread %" PRId64
		" (%s), %s takes %s instead of %s, which cost %s.",
		gauge->worker.tid, gauge->worker.name, windowed ? "the next reading" : "a step",
		duration_text((double)gauge->empty_ns).s, duration_text((double)gauge->filled_ns).s,
		duration_text((double)gauge->lost_ns).s);
	g_string_assign(advice->action,
			"Prefetch further ahead, or run more feeders side by side.");
}

static void truncated_stacks(struct advice *advice)
{
	const struct sample_totals *samples = &advice->diagnosis->samples;
	int64_t truncated = samples->kept - samples->complete;

	if (samples->kept < ENOUGH_SAMPLES ||
	    (double)truncated < MUCH_TRUNCATED * (double)samples->kept)
		return;
	g_string_printf(advice->evidence, "%s of the stacks did not reach their root.",
			percent_text(ratio((double)truncated, (double)samples->kept)).s);
	g_string_assign(advice->action, 2 * samples->without_stack > truncated
						? "The rings ran short: lower -F."
						: "Raise --stack-limit for deep stacks; build code "
						  "that has no unwind tables with frame pointers.");
}

static const struct rule {
	const char *name;
	void (*apply)(struct advice *advice);
	bool for_each_straggler;
} rules[] = {
	{ "stranger-on-core", outside_task_on_core, true },
	{ "profiler-on-core", profiler_on_core, true },
	{ "shared-cpu", shared_cpu, true },
	{ "cpu-quota", cpu_quota, true },
	{ "interrupt-on-core", interrupt_on_core, true },
	{ "slow-core", slow_core, true },
	{ "barrier-wait", barrier_wait, true },
	{ "barrier-wait", uneven_steps, false },
	{ "blocked", blocked_workers, false },
	{ "input-bound", starved_reader, false },
	{ "input-bound", empty_gauge, false },
	{ "pipeline-bubble", pipeline_bubble, false },
	{ "serial-section", serial_section, false },
	{ "truncated-stacks", truncated_stacks, false },
};

static void try_rules(struct diagnosis *diagnosis, const struct straggler *straggler)
{
	for (const struct rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
		g_autoptr(GString) evidence = g_string_new(NULL);
		g_autoptr(GString) action = g_string_new(NULL);

		if (rule->for_each_straggler == (straggler != NULL))
			rule->apply(&(struct advice){ diagnosis, straggler, evidence, action });
		if (!evidence->len)
			continue;
		g_autofree char *host = straggler && diagnosis->run.hosts > 1
						? g_strconcat(straggler->place.host, ": ", NULL)
						: g_strdup("");
		g_autofree char *text = g_strconcat(host, evidence->str, " ", action->str, NULL);
		struct suggestion suggestion = { rule->name, diagnosis_text(diagnosis, text),
						 diagnosis_text(diagnosis, evidence->str),
						 diagnosis_text(diagnosis, action->str) };

		g_array_append_val(diagnosis->suggestions, suggestion);
	}
}

void make_suggestions(struct diagnosis *diagnosis)
{
	for (guint i = 0; i < MIN(diagnosis->stragglers->len, MAX_FOR_STRAGGLERS); i++)
		try_rules(diagnosis, &g_array_index(diagnosis->stragglers, struct straggler, i));
	try_rules(diagnosis, NULL);
}
