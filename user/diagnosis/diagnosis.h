/*
 * Everything that a report says, as plain data. diagnose() makes it; outputs only show it.
 * docs/formats.md explains each field, nearly always under the same name.
 */
#pragma once

#include "diagnosis/cause.h"
#include "diagnosis/loss.h"
#include "model/path_trust.h"

/* A number that has no meaning. */
#define NO_VALUE (-1)

/* What a straggler's lateness follows. */
enum kind {
	KIND_THREAD,
	KIND_CPU,
	KIND_HOST,
	KIND_COUNT,
};

enum pattern {
	PATTERN_EVEN, /* workers arrive together */
	PATTERN_STEADY,
	PATTERN_RARE,	  /* a few slow steps hold most of the lateness */
	PATTERN_ROTATING, /* someone is late, but not the same one */
	PATTERN_COUNT,
};

extern const char *const kind_names[KIND_COUNT];
extern const char *const pattern_names[PATTERN_COUNT];

struct run_summary {
	const char *host, *kernel, *target, *order, *step_option;
	const char *event; /* on which samples were taken, or NULL for time */
	int64_t event_period;
	int64_t hosts, cpus, frequency_hz, duration_ns, window_ns, own_cpu_ns;
	bool wall, finished, whole_machine;
};

struct sample_totals {
	int64_t taken, kept, lost, complete, dealt;
	int64_t without_stack, lost_mappings;
	struct losses {
		int64_t ring_full, unread;
	} lost_by_reason;
};

struct times {
	int64_t samples, running_ns, runnable_ns, blocked_ns;
};

/* Who and where. */
struct place {
	const char *host, *name;
	int64_t cpu, pid, tid;
	int64_t rank; /* or NO_VALUE */
};

#define NO_PLACE                                                                                   \
	((struct place){ .cpu = NO_VALUE, .pid = NO_VALUE, .tid = NO_VALUE, .rank = NO_VALUE })

struct thread_summary {
	uint32_t index; /* in the job; of use only while the diagnosis is being made */
	struct place place;
	struct times times;
	int64_t steps, steps_ns, last_ns, waiting_ns;
	double useful; /* of its life in the steady part; NO_VALUE if it is no worker */
	bool launches; /* it starts the ranks and serves them; likewise of use only meanwhile */
};

struct cpu_summary {
	const char *host;
	int64_t cpu;
	struct times times;
	int64_t steps, late_ns; /* the mean over its steps */
};

/* One step, or in a long run the sum of a few that follow one another. */
struct step_bin {
	int64_t first, last, count, total_ns, max_ns, waiting_ns;
	int64_t workers; /* summed over its steps */
	struct times times;
};

struct step_summary {
	enum step_source source;
	enum pattern pattern;
	int64_t count, median_ns, p10_ns, p90_ns, p99_ns, max_ns, total_ns, workers, left_out;
	double seen, waiting, serial;
	double steal;	    /* the hypervisor's share of the time that the work was on a CPU */
	bool barriers_seen; /* or arrivals; without them, `waiting` is any sleep */
	bool iterations;    /* the steps are the turns of a loop that we found */
	GArray *series;	    /* of struct step_bin */
};

struct site_summary {
	enum step_source source;
	const char *name;
	int64_t team, workers, steps, median_ns, total_ns, lost_ns, serial_ns;
};

/* They add up to the lateness. One is negative where the others had more of it. */
struct parts {
	int64_t ns[PART_COUNT]; /* zero where not part_is_shown() */
};

static inline int64_t parts_sum(const struct parts *parts)
{
	return sum_of_parts(parts->ns);
}

enum task_role {
	ROLE_OUTSIDE,
	ROLE_TARGET,
	ROLE_PROFILER,
	ROLE_COUNT,
};

extern const char *const task_role_names[ROLE_COUNT];

/* In a job of ranks that have teams of threads: whom a straggler is late among. */
enum among {
	AMONG_NONE,
	AMONG_RANKS,
	AMONG_THREADS,
	AMONG_COUNT,
};

extern const char *const among_names[AMONG_COUNT];

struct straggler {
	enum kind kind;
	enum cause cause;
	enum pattern pattern;
	struct place place;
	const char *delayed_by; /* the task or interrupt that took its CPU, or NULL */
	int64_t delayed_by_pid, delayed_by_tid;
	enum task_role delayed_by_role;
	const char *site; /* or NULL */
	int64_t steps, late_ns, samples;
	struct parts parts;
	struct parts excess; /* only the parts above zero, which is what a reader is shown */
	int64_t excess_ns;   /* their sum */
	bool everywhere;     /* the cause hits most CPUs alike, and `place` is just the worst */
	int64_t threads;     /* without steps: how many are late together */
	enum among among;
	double instructions, cycles; /* as multiples of its peers', from counters; else 0 */
	bool code_unconfirmed;	     /* its functions only take as long as the others wait */
	double saving;
	double shared_saving; /* if its extra running time is not done away with, but shared out */
	GArray *functions;    /* of const char * */
	GArray *stack;	      /* likewise, root first: where a blocked one mostly waited */
	const char *text;
};

struct slow_step {
	int64_t step, duration_ns, late_ns;
	struct place place;
	enum cause cause;
};

struct slow_steps {
	int64_t count, samples;
	double saving;
	enum cause cause;
	GArray *functions; /* of const char * */
	GArray *slowest;   /* of struct slow_step */
};

struct function_summary {
	const char *name, *module;
	int64_t self, total;
	int64_t waiting; /* of `self`, on the CPU: the samples that spun */
	const char *
		call; /* off the CPU: the C library's function in which it mostly waited, or NULL */
};

struct call_path {
	GArray *frames; /* of const char *: the innermost ones, callers first */
	int64_t depth;	/* how many it has in all */
	int64_t self, total;
};

static inline bool function_spins(const struct function_summary *function)
{
	return 2 * function->waiting > function->self;
}

/* Both are shares: of the critical path's time, and of all samples on the CPU. */
struct path_function {
	const char *name, *module;
	double path, samples;
	bool asleep; /* then `samples` means nothing */
};

struct path_summary {
	enum path_trust trust;
	int64_t samples;
	double asleep;	   /* of its time */
	GArray *functions; /* the costliest first */
};

/* Sleep of the threads that do the job's work, other than at barriers. */
struct blocking {
	bool notable;
	double share;
	const char *function, *call; /* where most of it was, or NULL */
};

/* Samples that do not show all. */
struct blind_spot {
	const char *module;
	int64_t samples, waiting;

	/* Of their commonest stack. These serve only while the diagnosis is being made. */
	const char *program, *function;
	const char *language; /* whose scripts it hides, or NULL */
	bool is_generated;    /* then `module` is the file that made the code, or "" */
};

/* A thread that waits for input from a pipe or a socket. */
struct input {
	struct place place;
	bool starved; /* as opposed to idle: the wait holds the job back */
	int64_t blocked_ns, waits, mean_bytes;
	double share;	    /* of its life */
	const char *feeder; /* or NULL */
	int64_t feeder_pid, feeder_tid;
};

/* The bytes waiting in our own rings, each time that they were drained. */
struct ring_levels {
	int64_t mean_bytes, peak_bytes, size_bytes;
};

struct levels {
	int64_t readings, min, max;
	double mean;
};

/* A gauge in the steps of one struct step_bin. */
struct gauge_bin {
	struct levels levels;
	int64_t empty_steps;
};

struct gauge {
	const char *name, *label;
	struct levels levels;
	int64_t steps, empty_steps, slow_steps, slow_empty_steps; /* of those with a reading */
	double empty;
	struct place worker; /* whose it was, mostly, when it was empty */
	bool starves;	     /* its empty steps are significantly longer */
	int64_t empty_ns, filled_ns, lost_ns;
	double saving;
	GArray *series; /* of struct gauge_bin */
};

struct suggestion {
	const char *rule;
	const char *text; /* the next two together */
	const char *evidence;
	const char *action;
};

enum finding_kind {
	FINDING_STRAGGLER,
	FINDING_STAGE,
	FINDING_LOCK,
	FINDING_SERIAL,
	FINDING_INPUT,
	FINDING_BLOCKED,
	FINDING_BUBBLE,
	FINDING_COMMUNICATION,
	FINDING_OVERSUBSCRIBED,
	FINDING_UNEXPLAINED,
	FINDING_KIND_COUNT,
};

/* The best first. */
enum evidence {
	EVIDENCE_STEPS,
	EVIDENCE_PATH,
	EVIDENCE_SAMPLES,
	EVIDENCE_COUNT,
};

extern const char *const finding_kind_names[FINDING_KIND_COUNT];
extern const char *const evidence_names[EVIDENCE_COUNT];
extern const char *const path_trust_names[PATH_TRUST_COUNT];

/* One reason that the job is slower than it need be. */
struct finding {
	enum finding_kind kind;
	enum cause cause;
	enum evidence evidence;
	struct place place; /* any of it may be NULL or NO_VALUE */
	GArray *functions;  /* of const char * */
	double saving, shared_saving;
	const char *text;
	struct suggestion suggestion; /* has its action; the rule may be NULL */

	/* These are for the other outputs, and not in the JSON report. */
	GArray *details;     /* of const char *: lines to show under the text */
	GArray *waits_in;    /* of const char *: where its cost shows, if it knows; else NULL */
	enum kind follows;   /* whether it goes with the thread, its CPU or its host */
	const char *subject; /* what it is about, in words that hold in another run too */
	GArray *waiters;     /* of int64_t: the tids whose waiting it accounts for; or NULL */
	double threshold;    /* the saving under which its detector says nothing, if that is high */
};

/* Where the workers' time went in the steady part of the run. The shares add up to 1. */
struct efficiency {
	int64_t workers;
	int64_t cpus; /* that they can use at once; the shares are of these CPUs' time */
	double useful;
	double load_balance; /* the mean worker's useful time over the busiest one's */
	double lost[LOSS_COUNT];
	enum evidence evidence;
	const char *program; /* the one accounted for, where the target holds many; else NULL */
	int64_t startup_ns, steady_ns, shutdown_ns;
};

/* One thing that limits trust in the report. */
struct caveat {
	const char *kind;
	const char *text;

	/* Not in the JSON report. */
	bool of_verdict; /* it is shown right below the verdict */
	bool of_steps;	 /* it does not concern stacks alone */
};

struct stage_summary {
	int64_t stage, busy_ns;
	double idle;
};

/* The fragments of one name on one stage, in one step. */
struct fragment_summary {
	const char *name;
	int64_t stage, count, mean_ns, total_ns, critical_ns;
};

/* Its times are from the begin of the step's first fragment. */
struct fragment_span {
	const char *name;
	int64_t stage, microbatch, begin_ns, end_ns;
	bool critical;
};

/* Of the typical step, but for the fragments' means. Without fragments, `steps` is 0. */
struct pipeline_summary {
	const char *host; /* or NULL */
	int64_t steps, left_out, typical_step, microbatches, step_ns, outside_ns, peak_in_flight;
	double bubble;
	bool truncated;
	GArray *stages;	       /* of struct stage_summary */
	GArray *fragments;     /* of struct fragment_summary, most critical first */
	GArray *critical_path; /* of const char * */
	GArray *timeline;      /* of struct fragment_span */
};

/* The shares of the steps and of the run's samples that were looked at before the deadline. */
struct coverage {
	bool complete;
	double steps, samples;
};

struct diagnosis {
	bool cached;
	struct coverage coverage;
	const char *verdict;
	const char *caveat; /* the first that the verdict needs, or NULL */
	GArray *findings;   /* largest saving first */
	GArray *caveats;    /* gravest first */
	struct efficiency efficiency;
	struct run_summary run;
	struct sample_totals samples;
	int64_t selected_samples; /* those that pass the filters; all counts below are of these */
	GArray *threads, *cpus;	  /* busiest thread first; CPUs in order */
	struct step_summary steps;
	GArray *sites;	    /* most time lost first */
	GArray *stragglers; /* worst first */
	GArray *suggestions;
	GArray *gauges; /* costliest first */
	GArray *inputs; /* the starved first */
	struct blocking blocking;
	struct ring_levels rings;
	struct slow_steps slow_steps;
	GArray *functions;  /* hottest first */
	GArray *call_paths; /* heaviest first */
	GArray *off_cpu;    /* likewise for time off the CPU, by the program's innermost function */
	GArray *unnamed, *cuts, *hidden_scripts; /* of struct blind_spot, the largest first */
	struct path_summary path;
	struct pipeline_summary pipeline;
	int64_t fragment_marks_skipped, readings_skipped, lost_marks;

	GStringChunk *texts;
	GPtrArray *arrays;
};

/* The thread that is worst off for input, or NULL if none is starved. */
static inline const struct input *diagnosis_starved(const struct diagnosis *diagnosis)
{
	const struct input *first = (const void *)diagnosis->inputs->data;

	return diagnosis->inputs->len && first->starved ? first : NULL;
}

/* The gauge whose being empty costs most, or NULL if none costs anything. */
static inline const struct gauge *diagnosis_empty_gauge(const struct diagnosis *diagnosis)
{
	const struct gauge *first = (const void *)diagnosis->gauges->data;

	return diagnosis->gauges->len && first->starves ? first : NULL;
}

/* In less time, one task that starts or ends beside the target looks like a crowded CPU. */
#define MIN_JUDGED_NS (200 * NS_PER_MS)

/* Two threads that take turns at one lock are blocked for a little under half of their time. */
#define MUCH_BLOCKED 0.3

/* Of the time in steps. Some waiting is part of any healthy job. */
#define MUCH_WAITING 0.25

struct diagnosis *diagnosis_create(void);
void diagnosis_destroy(struct diagnosis *diagnosis);
typedef struct diagnosis diagnosis_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(diagnosis_t, diagnosis_destroy)

/* These live as long as the diagnosis. NULL stays NULL. */
const char *diagnosis_text(struct diagnosis *diagnosis, const char *text);
const char *diagnosis_format(struct diagnosis *diagnosis, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
GArray *diagnosis_array(struct diagnosis *diagnosis, size_t item_bytes);
