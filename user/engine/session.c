#include "engine/session.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/privilege.h"
#include "base/stall.h"
#include "engine/runtime_table.h"
#include "engine/signals.h"
#include "engine/source_table.h"
#include "probes/wanted.h"
#include "sources/capture.h"
#include "sources/kernel.h"

struct session {
	const struct session_options *options;
	const struct child *child; /* or NULL */
	struct target *target;
	struct capture *capture;
	struct processes *processes;
	struct probes *probes;
	struct runtimes *runtimes;
	struct writer *writer;
	struct recorder *recorder;
	struct batch *first_batch;
	struct run run;
	struct utsname machine;
	char *id;
	char *description;
	int64_t period_end_ns;
};

static bool aim(struct session *session, const struct child *child, GError **error)
{
	const struct session_options *options = session->options;
	g_autoptr(GString) pids = g_string_new(TARGET_TEXT_PIDS);

	session->target = target_create(!options->no_children);
	if (child) {
		session->target->is_new = true;
		session->description = g_strdelimit(g_strjoinv(" ", child->command), "\n\t", ' ');
		return target_add_pid(session->target, child->pid, error);
	}
	if (options->cgroup) {
		session->description = g_strconcat(TARGET_TEXT_CGROUP, options->cgroup, NULL);
		return target_set_cgroup(session->target, options->cgroup, error);
	}
	array_each(uint32_t, pid, options->pids) {
		g_string_append_printf(pids, " %u", *pid);
		if (!target_add_pid(session->target, *pid, error))
			return false;
		memory_is_stalled(*pid); /* the long wait must come before its time counts */
	}
	session->description = g_strdup(options->pids->len ? pids->str : TARGET_TEXT_ALL);
	return true;
}

static bool load(struct session *session, GError **error)
{
	const struct session_options *options = session->options;
	g_autoptr(GError) lack = NULL;
	struct capture_options capture = {
		.source = options->source,
		.target = session->target,
		.frequency_hz = options->frequency_hz,
		.event = options->event,
		.shuffle = !options->fixed_order,
		.seed = options->seed,
		.window_ns = options->window_ns,
		.duration_ns = options->duration_ns,
		.stop_fd = signals_fd(),
		.stack_limit_bytes = options->stack_limit_bytes,
		.wall = options->wall,
		.only_stacks = options->only_stacks && !options->wall,
		.probes = options->probes && kernel_check_uprobes(&lack),
		.unsafe_kernel = options->unsafe_kernel,
		.verbose = options->verbose,
	};

	session->capture = capture_create(source_table, &capture, error);
	if (!session->capture)
		return false;
	bool sees_kernel = capture_source(session->capture)->sees_kernel;

	if (!sees_kernel && options->wanted->len)
		return fail(error, "perf events alone cannot probe the functions of --step and "
				   "--wait; drop those options, or run with sudo");
	if (!sees_kernel && options->wall)
		warn_once("perf events alone have no stacks of waiting threads, so --wall adds "
			  "nothing; run with sudo for those");
	capture.probes &= sees_kernel;
	if (lack && sees_kernel)
		warn_once("%s", lack->message);
	privilege_keep_for_recording(sees_kernel, capture.probes);
	session->processes = processes_create();
	struct runtime_options runtimes = { .processes = session->processes,
					    .capture = session->capture,
					    .lines = options->lines };

	session->runtimes = runtimes_create(runtime_table, &runtimes);
	array_each(uint32_t, pid, options->pids)
		runtimes_see_process(session->runtimes, *pid);
	if (capture.probes)
		session->probes =
			probes_create(session->capture, session->processes, options->wanted);
	return true;
}

static bool check_wanted(const struct session *session, bool files_may_come, GError **error)
{
	for (guint i = 0; i < session->options->wanted->len; i++) {
		const struct wanted *wanted = session->options->wanted->pdata[i];

		if (!(files_may_come && wanted->file && !wanted->file_seen) &&
		    !wanted_check(wanted, error))
			return false;
	}
	return true;
}

bool session_check_wanted(const struct session *session, GError **error)
{
	return check_wanted(session, false, error);
}

/* The first batch lists the target's threads, so a misspelt symbol can be refused right away. */
static bool search_target(struct session *session, GError **error)
{
	const struct record_header *record = NULL;

	if (!session->options->wanted->len || !session->probes)
		return true;
	session->first_batch = capture_next(session->capture);
	while ((record = record_after(session->first_batch->records, record)))
		if (record->kind == RECORD_TIMES)
			probes_follow(session->probes,
				      ((const struct times_record *)record)->who.pid);
	probes_update(session->probes);
	return check_wanted(session, true, error);
}

/* What mpirun or srun tells each rank, and so each host's recorder, about their job. */
static const char *launcher_job(void)
{
	const char *id = g_getenv("PMIX_NAMESPACE");

	id = id ? id : g_getenv("SLURM_JOB_ID");
	return id ? id : "";
}

/* The last period takes in what little -d leaves after it, lest a sliver replace its results. */
static int64_t next_period_end_ns(const struct session *session)
{
	const struct run *run = &session->run;
	int64_t every_ns = session->options->every_ns, duration_ns = session->options->duration_ns;

	if (!every_ns)
		return INT64_MAX;
	int64_t after_ns = ((run->start_ns - run->origin_ns) / every_ns + 1) * every_ns;

	return duration_ns && after_ns + every_ns / 4 > duration_ns ? INT64_MAX
								    : run->origin_ns + after_ns;
}

static void describe_run(struct session *session, int64_t start_ns)
{
	const struct session_options *options = session->options;
	const struct event_source *source = capture_source(session->capture);
	g_autoptr(GArray) cpus = kernel_online_cpus();

	uname(&session->machine);
	session->id = g_uuid_string_random();
	session->run = (struct run){
		.id = session->id,
		.host = session->machine.nodename,
		.kernel = session->machine.release,
		.target = session->description,
		.cpu_order = options->fixed_order ? "fixed" : "shuffle",
		.source = source->name,
		.step_option = options->step,
		.has_path = (!options->only_stacks || options->wall) && !options->event &&
			    source->sees_kernel,
		.event = options->event ? options->event->name : "",
		.event_period =
			options->event ? event_period(options->event, options->frequency_hz) : 0,
		.job = launcher_job(),
		.frequency_hz = options->frequency_hz,
		.seed = options->seed,
		.wall = options->wall && source->sees_kernel,
		.own_pid = getpid(),
		.cpus = cpus->len,
		.started_unix_ns = g_get_real_time() * NS_PER_US - (now_ns() - start_ns),
		.start_ns = start_ns,
		.origin_ns = start_ns,
		.window_ns = options->window_ns,
	};
	session->period_end_ns = next_period_end_ns(session);
}

static struct steps_options steps_options_of(const struct session_options *options)
{
	if (!options->step_is_auto)
		return (struct steps_options){
			.named_source = g_str_has_prefix(options->step, "usdt:") ? SOURCE_USDT
										 : SOURCE_SYMBOL,
			.name = options->step,
			.iterations = ITERATIONS_NEVER,
		};
	return (struct steps_options){
		.named_source = SOURCE_MARKERS,
		.name = "cprof_step",
		.iterations = g_str_equal(options->step, STEP_BY_ITERATION) ? ITERATIONS_ALWAYS
			      : g_str_equal(options->step, STEP_BY_BARRIERS) || options->wanted->len
				      ? ITERATIONS_NEVER
				      : ITERATIONS_WHERE_NEEDED,
	};
}

static bool begin_recording(struct session *session, struct recording_file *file, GError **error)
{
	const struct session_options *options = session->options;
	struct recorder_options recorder = {
		.stacks = { .lines = options->lines,
			    .kernel = { .name = capture_name_kernel_address,
					.context = session->capture },
			    .runtimes = session->runtimes },
		.processes = session->processes,
		.probes = session->probes,
		.probe_idle_processes = session->target->kind == TARGET_PIDS,
		.steps = steps_options_of(options),
		.limits = &usual_limits,
	};

	session->writer = writer_create_in(file, &session->run, error);
	if (session->writer)
		session->recorder = recorder_create(&recorder, session->writer, &session->run);
	return session->writer != NULL;
}

static bool check_surroundings(const struct child *child, GError **error)
{
	g_autoptr(GError) lack = NULL;

	if (!kernel_check_files(error) || !kernel_check_threads(error) || !kernel_check_proc(error))
		return false;
	if (!child)
		return kernel_check_proc_pids(error);
	/* A command's mappings all come from the kernel, so most of its names are found anyway. */
	if (!kernel_check_proc_pids(&lack))
		warn_once("%s", lack->message);
	return true;
}

/* An empty profile must not replace the files of an earlier run. */
static bool check_not_stopped(struct child *child, GError **error)
{
	if (!signals_came())
		return true;
	if (child)
		child->failure_status = EXIT_BY_SIGNAL + signals_came();
	return fail(error, "a signal came before sampling began; nothing was written");
}

struct session *session_start(const struct session_options *options, struct child *child,
			      struct recording_file *file, GError **error)
{
	struct session *session = g_new0(struct session, 1);

	session->options = options;
	session->child = child;
	if (check_surroundings(child, error) && aim(session, child, error) &&
	    load(session, error) && check_not_stopped(child, error)) {
		describe_run(session, capture_start(session->capture));
		if ((child ? child_release(child, error) : search_target(session, error)) &&
		    begin_recording(session, file, error))
			return session;
	}
	session_destroy(session);
	return NULL;
}

void session_destroy(struct session *session)
{
	g_clear_pointer(&session->first_batch, batch_destroy);
	g_clear_pointer(&session->recorder, recorder_destroy);
	g_clear_pointer(&session->writer, writer_destroy);
	g_clear_pointer(&session->probes, probes_destroy);
	g_clear_pointer(&session->runtimes, runtimes_destroy);
	g_clear_pointer(&session->processes, processes_destroy);
	g_clear_pointer(&session->capture, capture_destroy);
	g_clear_pointer(&session->target, target_destroy);
	g_free(session->id);
	g_free(session->description);
	g_free(session);
}

static void note_end(struct session *session)
{
	struct run *run = &session->run;
	siginfo_t end = session->child ? child_status(session->child) : (siginfo_t){ 0 };

	run->stop_signal = signals_came();
	if (end.si_pid) {
		run->command_end = end.si_code == CLD_EXITED ? COMMAND_EXITED : COMMAND_SIGNALLED;
		run->command_code = end.si_status;
	}
	writer_describe(session->writer, run);
}

bool session_advance(struct session *session, GError **error)
{
	struct batch *batch = session->first_batch ? g_steal_pointer(&session->first_batch)
						   : capture_next(session->capture);

	if (batch->last)
		note_end(session);
	bool more = recorder_take(session->recorder, batch,
				  batch->drained_ns >= session->period_end_ns, error) &&
		    !batch->last;

	if (more && recorder_is_full(session->recorder)) {
		session->run.cut_short = "it reached a limit on a recording's size";
		capture_stop(session->capture);
	}
	batch_destroy(batch);
	return more;
}

bool session_period_is_over(const struct session *session)
{
	return recorder_committed_ns(session->recorder) >= session->period_end_ns;
}

static void move_start(struct run *run, int64_t start_ns)
{
	run->started_unix_ns += start_ns - run->start_ns;
	run->start_ns = start_ns;
}

bool session_switch(struct session *session, struct recording_file *file, GError **error)
{
	move_start(&session->run, recorder_committed_ns(session->recorder));
	session->period_end_ns = next_period_end_ns(session);
	g_free(session->id);
	session->run.id = session->id = g_uuid_string_random();
	struct writer *next = writer_create_in(file, &session->run, error);

	if (!next)
		return false;
	bool ok = recorder_switch(session->recorder, next, error);

	writer_destroy(session->writer);
	session->writer = next;
	return ok;
}

void session_cut_short(struct session *session, const char *why)
{
	writer_cut_short(session->writer, why);
}

void session_prune(struct session *session, int64_t span_ns)
{
	struct run *run = &session->run;
	int64_t first = window_at(run, recorder_committed_ns(session->recorder) - span_ns);
	int64_t start_ns = run->origin_ns + first * run->window_ns;

	/* Finding what is no longer used takes a look at everything, so not too often. */
	if (start_ns - run->start_ns < span_ns / 4)
		return;
	move_start(run, start_ns);
	recorder_prune(session->recorder);
}

const struct run *session_run(const struct session *session)
{
	return &session->run;
}

struct progress session_progress(const struct session *session)
{
	return recorder_progress(session->recorder);
}
