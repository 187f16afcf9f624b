/* Writes one host's part of a made-up job, with the samples that a profiler would have taken. */
#include "madeup.h"
#include "recording/writer.h"

#define PID 900
#define BOOTED_NS (100 * NS_PER_S)
#define STEPS_PER_COMMIT 4096
#define MAX_DEPTH 8

/* What a site calls. A stack that is listed twice takes twice the time. */
static const char *const usual_code[] = {
	"relax;stencil", "relax;stencil", "relax;stencil",	  "relax",
	"residual;dot",	 "residual;dot",  "exchange_halo;memcpy", "relax;apply_boundary",
};

struct recorded {
	struct madeup options;
	struct writer *writer;
	GError *error;
	bool outline;
	GRand *random;	     /* of its own, so that the job does not depend on its samples */
	GHashTable *stacks;  /* the names below main() -> the stack's id */
	GArray *shares;	     /* of the step at hand */
	int first, per_host; /* this host's workers */
	int64_t start_ns, end_ns;
	int64_t taken; /* samples since the last commit */
	uint32_t other_task, interrupt;
};

static uint32_t stack_of(struct recorded *recorded, const char *site, const char *code, bool asleep)
{
	g_autofree char *text =
		g_strconcat("_start;main;", site, ";", code, asleep ? ";schedule" : "", NULL);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(recorded->stacks, text));

	if (id)
		return id;
	g_auto(GStrv) names = g_strsplit(text, ";", MAX_DEPTH);
	struct frame frames[MAX_DEPTH], *path[MAX_DEPTH];
	size_t depth = 0;

	for (; names[depth]; depth++) {
		bool kernel = asleep && !names[depth + 1];

		frames[depth] =
			(struct frame){ kernel ? FRAME_KERNEL : FRAME_NATIVE, .name = names[depth],
					.module = kernel ? NULL : "/opt/solver" };
		path[depth] = &frames[depth];
	}
	id = writer_stack(recorded->writer, "solver", path, depth, true);
	g_hash_table_insert(recorded->stacks, g_steal_pointer(&text), GUINT_TO_POINTER(id));
	return id;
}

/* Samples a stretch of time that begins at the sample's, and moves that to the stretch's end. */
static void sample_stretch(struct recorded *recorded, struct sample_row *from, const char *site,
			   const char *code, int64_t length_ns)
{
	int period_ns = (int)(NS_PER_S / recorded->options.frequency_hz);
	struct sample_row sample = *from;

	from->time_ns += length_ns;
	for (sample.time_ns += g_rand_int_range(recorded->random, 0, period_ns);
	     sample.time_ns < from->time_ns; sample.time_ns += period_ns) {
		int usual = g_rand_int_range(recorded->random, 0, G_N_ELEMENTS(usual_code));

		sample.round = (sample.time_ns - recorded->start_ns) / period_ns;
		sample.stack = stack_of(recorded, site, code ?: usual_code[usual],
					sample.state == THREAD_BLOCKED);
		writer_sample(recorded->writer, &sample);
		recorded->taken += sample.state == THREAD_ON_CPU;
	}
}

static void sample_share(struct recorded *recorded, const struct step_row *step, const char *site,
			 const struct share_row *share, const struct fault *fault)
{
	struct sample_row sample = { .time_ns = step->start_ns + step->serial_ns,
				     .step = recorded->options.steps_unseen ? NO_STEP
									    : step->number,
				     .thread = share->thread,
				     .cpu = share->cpu,
				     .weight = 1,
				     .dealt = true,
				     .whole = true };
	const char *function = fault ? fault->function : NULL;
	int64_t extra_ns = fault && fault->part == PART_RUNNING
				   ? (int64_t)(fault->size * (double)recorded->options.step_ns)
				   : 0;

	/* Timers that fall due while the CPU is stolen fire when it is back, in the same code. */
	extra_ns += extra_ns * share->part_ns[PART_STEAL] / MAX(share->part_ns[PART_RUNNING], 1);
	sample_stretch(recorded, &sample, site, NULL, on_cpu_of(share->part_ns) - extra_ns);
	sample_stretch(recorded, &sample, site, function, extra_ns);
	sample.time_ns += runnable_of(share->part_ns);
	sample.state = THREAD_BLOCKED;
	sample_stretch(recorded, &sample, site, function, share->part_ns[PART_BLOCKED]);
	sample.state = THREAD_ON_CPU;
	sample.waiting = true;
	sample_stretch(recorded, &sample, site,
		       recorded->options.hosts > 1 ? "MPI_Allreduce" : "GOMP_barrier",
		       share->wait_ns);
}

static void write_step(void *context, const struct madeup_step *step)
{
	struct recorded *recorded = context;
	struct site_row site = { recorded->options.hosts > 1 ? SOURCE_MPI : SOURCE_OPENMP,
				 madeup_site_names[step->row.site],
				 .team = MAX(step->team * step->count - recorded->first, 0) + 1 };
	struct step_row row = step->row;

	row.site = writer_site(recorded->writer, &site);
	row.start_ns += recorded->start_ns;
	row.end_ns += recorded->start_ns;
	g_array_set_size(recorded->shares, 0);
	for (int place = 0; place < step->count && !recorded->outline; place++) {
		struct share_row share = step->shares[place];

		if ((int)(share.thread - 1) / recorded->per_host != recorded->options.host)
			continue;
		share.thread -= recorded->first;
		share.cpu -= recorded->first;
		share.arrive_ns += recorded->start_ns;
		share.preempted_by = share.part_ns[PART_PREEMPTED] ? recorded->other_task : 0;
		share.interrupted_by = share.part_ns[PART_INTERRUPTS] ? recorded->interrupt : 0;
		g_array_append_val(recorded->shares, share);
		sample_share(recorded, &row, site.name, &share, step->strikes[place]);
	}
	if ((recorded->shares->len || recorded->outline) && !recorded->options.steps_unseen)
		writer_step(recorded->writer, &row, (void *)recorded->shares->data,
			    recorded->shares->len);
	recorded->end_ns = MAX(recorded->end_ns, row.end_ns);
	if ((row.number + 1) % STEPS_PER_COMMIT || recorded->error)
		return;
	writer_count(recorded->writer, recorded->end_ns, COUNTER_TAKEN, recorded->taken);
	recorded->taken = 0;
	writer_commit(recorded->writer, recorded->end_ns, &recorded->error);
}

static struct writer *create_writer(const struct recorded *recorded, const char *path,
				    GError **error)
{
	const struct madeup *options = &recorded->options;
	g_autofree char *id = g_uuid_string_random();
	g_autofree char *host = g_strdup_printf("node%d", options->host);
	struct run run = { .id = id,
			   .host = options->host_name ?: host,
			   .kernel = "6.1.0",
			   .target = "solver",
			   .cpu_order = "shuffle",
			   .step_option = "auto",
			   .job = "",
			   .frequency_hz = options->frequency_hz,
			   .seed = options->seed,
			   .command_end = options->exits ? COMMAND_EXITED : COMMAND_UNKNOWN,
			   .cpus = recorded->per_host,
			   .started_unix_ns = 1700000000 * NS_PER_S + options->clock_offset_ns,
			   .start_ns = recorded->start_ns,
			   .origin_ns = recorded->start_ns,
			   .window_ns = 100 * NS_PER_MS };

	return writer_create(path, &run, error);
}

static bool write_job(const struct madeup *options, bool outline, const char *path, GError **error)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(~options->seed - options->host);
	g_autoptr(GHashTable) stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) shares = array_of(struct share_row);
	struct recorded recorded = { madeup_with_defaults(options),
				     .outline = outline,
				     .random = random,
				     .stacks = stacks,
				     .shares = shares,
				     .start_ns = BOOTED_NS + options->clock_offset_ns };

	recorded.per_host = recorded.options.workers / recorded.options.hosts;
	recorded.first = recorded.per_host * options->host;
	recorded.writer = create_writer(&recorded, path, error);
	if (!recorded.writer)
		return false;
	recorded.other_task = writer_task(recorded.writer, 77, 77, MADEUP_OTHER_TASK);
	recorded.interrupt = writer_task(recorded.writer, 0, 0, MADEUP_INTERRUPT);
	for (int i = 0; i < recorded.per_host; i++)
		writer_thread(recorded.writer,
			      &(struct thread_row){ i + 1, PID,
						    MADEUP_FIRST_TID + recorded.first + i, "solver",
						    .start_ns = recorded.start_ns });
	madeup_play(options, write_step, &recorded);
	writer_count(recorded.writer, recorded.end_ns, COUNTER_TAKEN, recorded.taken);
	bool written = !recorded.error && writer_finish(recorded.writer, recorded.end_ns, error);

	if (recorded.error)
		g_propagate_error(error, recorded.error);
	writer_destroy(recorded.writer);
	return written;
}

bool madeup_write(const struct madeup *options, const char *path, GError **error)
{
	return write_job(options, false, path, error);
}

bool madeup_write_outline(const struct madeup *options, const char *path, GError **error)
{
	return write_job(options, true, path, error);
}
