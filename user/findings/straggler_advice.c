/* A cause's row has its usual advice. For some causes we can be more exact. */
#include "findings/straggler_advice.h"

#include <string.h>

#include "findings/wording.h"

struct advice {
	struct diagnosis *diagnosis;
	const struct straggler *straggler;
	struct suggestion suggestion;
};

#define SET(advice, member, ...)                                                                   \
	((advice)->suggestion.member = diagnosis_format((advice)->diagnosis, __VA_ARGS__))

static void outside_task_on_core(struct advice *advice)
{
	const struct straggler *found = advice->straggler;

	advice->suggestion.rule = "stranger-on-core";
	SET(advice, evidence, "%s shares CPU %" PRId64 " with the job, and costs it %s.",
	    found->delayed_by, found->place.cpu, PERCENT(found->saving));
	if (found->everywhere) {
		SET(advice, evidence,
		    "Other work, such as %s, shares the job's CPUs, and costs it %s.",
		    found->delayed_by, PERCENT(found->saving));
		advice->suggestion.action =
			"Run the job on a quieter machine, or give it a cpuset of its own.";
	} else if (found->delayed_by_pid) {
		SET(advice, action,
		    "Move it with `taskset -apc OTHER_CPUS %" PRId64
		    "`, or give the job a cpuset of its own.",
		    found->delayed_by_pid);
	}
}

static void profiler_on_core(struct advice *advice)
{
	advice->suggestion.rule = "profiler-on-core";
	SET(advice, evidence, "The profiler itself delays CPU %" PRId64 ".",
	    advice->straggler->place.cpu);
	advice->suggestion.action =
		"Lower -F, or start cprof-bpf under taskset on a CPU that the job does not use.";
}

static void shared_cpu(struct advice *advice)
{
	const struct straggler *found = advice->straggler;
	const char *other = found->delayed_by_tid == found->place.tid
				    ? "another"
				    : diagnosis_format(advice->diagnosis, "thread %" PRId64 " (%s)",
						       found->delayed_by_tid, found->delayed_by);

	advice->suggestion.rule = "shared-cpu";
	SET(advice, evidence,
	    "%s and %s of the same job take turns on CPU %" PRId64 ", which costs %s.",
	    as_sentence(advice->diagnosis, thread_in_words(advice->diagnosis, &found->place)),
	    other, found->place.cpu, PERCENT(found->saving));
	advice->suggestion.action = "Give each a CPU of its own: see to taskset, OMP_PLACES or "
				    "mpirun --bind-to, or start fewer workers.";
}

static void preempted(struct advice *advice)
{
	static void (*const by_role[ROLE_COUNT])(struct advice * advice) = {
		[ROLE_OUTSIDE] = outside_task_on_core,
		[ROLE_TARGET] = shared_cpu,
		[ROLE_PROFILER] = profiler_on_core,
	};

	if (advice->straggler->delayed_by)
		by_role[advice->straggler->delayed_by_role](advice);
}

static void cpu_quota(struct advice *advice)
{
	SET(advice, evidence, "The job uses up its cgroup's CPU quota, which costs it %s.",
	    PERCENT(advice->straggler->saving));
	SET(advice, action,
	    "Raise cpu.max (v1: cpu.cfs_quota_us) of the cgroup in /proc/%" PRId64
	    "/cgroup, or start no more workers than it has CPUs for.",
	    advice->straggler->place.pid);
}

static void interrupt_on_core(struct advice *advice)
{
	const struct straggler *found = advice->straggler;
	const char *which = found->delayed_by ?: "an interrupt";

	SET(advice, evidence, "On CPU %" PRId64 ", %s costs the job %s.", found->place.cpu, which,
	    PERCENT(found->saving));
	if (g_str_has_prefix(which, "irq "))
		SET(advice, action, "Write other CPUs to /proc/irq/%ld/smp_affinity_list.",
		    strtol(which + strlen("irq "), NULL, 10));
}

static void slow_core(struct advice *advice)
{
	SET(advice, evidence, "CPU %" PRId64 " gets less done than the others, which costs %s.",
	    advice->straggler->place.cpu, PERCENT(advice->straggler->saving));
}

static void barrier_wait(struct advice *advice)
{
	const struct straggler *found = advice->straggler;
	const char *code = short_name(
		advice->diagnosis,
		found->functions->len ? g_array_index(found->functions, char *, 0) : "its code");
	const struct step_summary *steps = &advice->diagnosis->steps;
	bool of_ranks = found->place.rank != NO_VALUE && found->among != AMONG_THREADS &&
			found->place.tid == found->place.pid;

	if (found->site)
		SET(advice, evidence,
		    "The others wait for %s %" PRId64 " %s %s, for %s of the time.",
		    of_ranks ? "rank" : "thread", of_ranks ? found->place.rank : found->place.tid,
		    steps->iterations && found->among != AMONG_THREADS ? "in the loop through"
		    : steps->barriers_seen			       ? "at the barrier in"
								       : "in the steps of",
		    short_name(advice->diagnosis, found->site), PERCENT(found->saving));
	else if (found->threads)
		SET(advice, evidence, "The others wait for %s, for %s of the time.", code,
		    PERCENT(found->saving));
	if (found->cause == CAUSE_BLOCKED)
		SET(advice, action,
		    "Move the wait in %s out of the step, or to a thread that is no worker.", code);
	else if (!found->site)
		SET(advice, action,
		    "Speed up %s, split its work into smaller tasks, or start it first. Faster "
		    "code "
		    "in the other workers gains little.",
		    code);
	else
		SET(advice, action,
		    "Share out its work in %s, for example %s, to save %s; "
		    "`--by thread -f` gives each thread's stacks.",
		    code,
		    of_ranks ? "by giving it a smaller part of the problem"
			     : "with a dynamic schedule",
		    PERCENT(found->shared_saving));
}

struct suggestion straggler_advice(struct diagnosis *diagnosis, const struct straggler *straggler)
{
	static void (*const refine[CAUSE_COUNT])(struct advice * advice) = {
		[CAUSE_MORE_WORK] = barrier_wait,
		[CAUSE_SLOW_CORE] = slow_core,
		[CAUSE_MORE_WORK_OR_SLOW_CORE] = barrier_wait,
		[CAUSE_PREEMPTED] = preempted,
		[CAUSE_THROTTLED] = cpu_quota,
		[CAUSE_BLOCKED] = barrier_wait,
		[CAUSE_INTERRUPTS] = interrupt_on_core,
		[CAUSE_STEAL] = slow_core,
	};
	const struct cause_row *cause = &causes[straggler->cause];
	struct advice advice = { .diagnosis = diagnosis,
				 .straggler = straggler,
				 .suggestion = { .rule = cause->rule, .action = cause->action } };

	SET(&advice, evidence, "%s %s, which costs %s.",
	    as_sentence(diagnosis, thread_in_words(diagnosis, &straggler->place)), cause->phrase,
	    PERCENT(straggler->saving));
	if (refine[straggler->cause])
		refine[straggler->cause](&advice);
	return advice.suggestion;
}
