/* Writes what a profiler would have recorded of a job that shaped.c has played. */
#include "recording/writer.h"
#include "shaped_play.h"
#include "sources/bpf/order.h"

#define BOOTED_NS (100 * NS_PER_S)
#define WINDOW_NS (100 * NS_PER_MS)
#define MAX_DEPTH 12
#define ITEM_BYTES 4096
#define LIBC "/usr/lib/libc.so.6"

/* Between two visits to the blocked threads, on average. */
#define VISIT_GAP_ROUNDS 2

/* At the same instant, they happen in this order. */
enum event_kind {
	EVENT_START,
	EVENT_WAKE,
	EVENT_SLEEP,
	EVENT_TIMER,
	EVENT_VISIT,
};

struct event {
	int64_t time_ns;
	enum event_kind kind;
	int who;   /* an actor, a timer's CPU, or the rounds that a visit stands for */
	int waker; /* or NO_ACTOR */
};

struct watched {
	guint spell;	  /* the one that it was last seen in */
	int64_t token_ns; /* the last sample on the path that leads to it */
};

struct recorded {
	const struct played *played;
	const struct shaped *options;
	struct writer *writer;
	GHashTable *stacks;	 /* a stack's text -> its id */
	struct watched *watched; /* by actor */
	int *on_cpu;		 /* the latest actor of each */
	int awake;
	int64_t round_ns, end_ns, last_sample_ns;
};

static uint32_t tid_of(int actor)
{
	return actor == MAIN_ACTOR ? SHAPED_MAIN_TID : SHAPED_FIRST_TID + actor - 1;
}

static uint32_t pid_of(const struct recorded *recorded, int actor)
{
	return recorded->options->processes ? tid_of(actor) : SHAPED_MAIN_TID;
}

static const char *call_of(const struct recorded *recorded, const struct spell *spell)
{
	if (spell->activity == ACTIVITY_LOCK)
		return ";c:pthread_mutex_lock";
	if (spell->state != THREAD_BLOCKED)
		return "";
	if (spell->activity == ACTIVITY_OWN || recorded->options->waits == WAITS_POLLING)
		return ";c:nanosleep";
	return spell->activity == ACTIVITY_INPUT ? ";c:read" : ";c:pthread_cond_wait";
}

/* A name that begins with "c:" is the C library's, and one with "k:" the kernel's. */
static struct frame frame_named(const char *name)
{
	if (g_str_has_prefix(name, "k:"))
		return (struct frame){ .kind = FRAME_KERNEL, .name = name + 2 };
	if (g_str_has_prefix(name, "c:"))
		return (struct frame){ .name = name + 2, .module = LIBC };
	return (struct frame){ .name = name, .module = "/opt/job" };
}

static uint32_t stack_of(struct recorded *recorded, const struct actor *actor,
			 const struct spell *spell)
{
	const char *start = actor->index == MAIN_ACTOR	   ? "_start;c:__libc_start_main"
			    : recorded->options->processes ? "_start;c:__libc_start_main;main"
							   : "c:clone3;c:start_thread";
	g_autofree char *text =
		g_strconcat(actor->name, ";", start, ";", spell->code, call_of(recorded, spell),
			    spell->state == THREAD_BLOCKED ? ";k:schedule" : "", NULL);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(recorded->stacks, text));

	if (id)
		return id;
	g_auto(GStrv) names = g_strsplit(text, ";", MAX_DEPTH);
	struct frame frames[MAX_DEPTH], *path[MAX_DEPTH];
	size_t depth = 0;

	for (; names[depth + 1]; depth++) {
		frames[depth] = frame_named(names[depth + 1]);
		path[depth] = &frames[depth];
	}
	id = writer_stack(recorded->writer, actor->name, path, depth, true);
	g_hash_table_insert(recorded->stacks, g_steal_pointer(&text), GUINT_TO_POINTER(id));
	return id;
}

/* NULL outside its life. Time only moves on. */
static const struct spell *spell_at(struct recorded *recorded, const struct actor *actor,
				    int64_t time_ns)
{
	const struct spell *spells = (const void *)actor->spells->data;
	guint *index = &recorded->watched[actor->index].spell;

	if (time_ns < actor->start_ns || time_ns >= actor->now_ns)
		return NULL;
	while (spells[*index].until_ns <= time_ns)
		++*index;
	return &spells[*index];
}

static void sample_if(struct recorded *recorded, int index, enum thread_state state,
		      const struct event *event)
{
	const struct actor *actor = actor_at(recorded->played, index);
	const struct spell *spell = spell_at(recorded, actor, event->time_ns);
	int64_t *token_ns = &recorded->watched[index].token_ns;

	if (!spell || spell->state != state)
		return;
	struct sample_row sample = {
		.time_ns = MAX(BOOTED_NS + event->time_ns, recorded->last_sample_ns + 1),
		.round = event->time_ns / recorded->round_ns,
		.step = NO_STEP,
		.thread = index + 1,
		.cpu = actor->cpu,
		.stack = stack_of(recorded, actor, spell),
		.weight = state == THREAD_ON_CPU ? 1 : event->who,
		.state = state,
		.dealt = state == THREAD_ON_CPU,
		.whole = true,
		.activity = spell->activity,
	};

	if (!recorded->options->old) {
		sample.link_ns = *token_ns ? sample.time_ns - *token_ns : 0;
		sample.others_awake = recorded->awake - (state == THREAD_ON_CPU);
	}
	*token_ns = recorded->last_sample_ns = sample.time_ns;
	writer_sample(recorded->writer, &sample);
	if (state == THREAD_ON_CPU)
		writer_count(recorded->writer, sample.time_ns, COUNTER_TAKEN, 1);
}

static void happen(struct recorded *recorded, const struct event *event)
{
	switch (event->kind) {
	case EVENT_START:
		recorded->on_cpu[actor_at(recorded->played, event->who)->cpu] = event->who;
		recorded->watched[event->who].token_ns = recorded->watched[MAIN_ACTOR].token_ns;
		break;
	case EVENT_WAKE:
		recorded->awake++;
		if (event->waker != NO_ACTOR)
			recorded->watched[event->who].token_ns =
				recorded->watched[event->waker].token_ns;
		break;
	case EVENT_SLEEP:
		recorded->awake--;
		break;
	case EVENT_TIMER:
		if (recorded->on_cpu[event->who] != NO_ACTOR)
			sample_if(recorded, recorded->on_cpu[event->who], THREAD_ON_CPU, event);
		break;
	case EVENT_VISIT:
		for (int cpu = 0; cpu <= recorded->options->workers; cpu++)
			if (recorded->on_cpu[cpu] != NO_ACTOR)
				sample_if(recorded, recorded->on_cpu[cpu], THREAD_BLOCKED, event);
	}
}

static void add_event(GArray *events, int64_t time_ns, enum event_kind kind, int who, int waker)
{
	struct event event = { .time_ns = time_ns, .kind = kind, .who = who, .waker = waker };

	g_array_append_val(events, event);
}

static void add_switches(GArray *events, const struct actor *actor)
{
	struct spell last = { .until_ns = actor->start_ns,
			      .state = THREAD_BLOCKED,
			      .waker = NO_ACTOR };

	add_event(events, actor->start_ns, EVENT_START, actor->index, NO_ACTOR);
	array_each(struct spell, spell, actor->spells) {
		if (last.state == THREAD_BLOCKED)
			add_event(events, last.until_ns, EVENT_WAKE, actor->index, last.waker);
		if (spell->state == THREAD_BLOCKED)
			add_event(events, last.until_ns, EVENT_SLEEP, actor->index, NO_ACTOR);
		last = *spell;
	}
	if (last.state != THREAD_BLOCKED)
		add_event(events, last.until_ns, EVENT_SLEEP, actor->index, NO_ACTOR);
}

static void add_timers(const struct recorded *recorded, GArray *events)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(recorded->options->seed + 0x10000);
	int count = recorded->options->workers + 1;
	g_autofree int *cpus = g_new(int, count);
	g_autofree int64_t *offsets_ns = g_new(int64_t, count);
	int64_t round_ns = recorded->round_ns, gap_ns = VISIT_GAP_ROUNDS * round_ns;

	for (int cpu = 0; cpu < count; cpu++)
		cpus[cpu] = cpu;
	for (int64_t start_ns = 0; start_ns < recorded->end_ns; start_ns += round_ns) {
		order_draw(random, cpus, offsets_ns, count, round_ns);
		for (int place = 0; place < count; place++)
			add_event(events, start_ns + offsets_ns[place], EVENT_TIMER, cpus[place],
				  NO_ACTOR);
	}
	for (int64_t time_ns = gap_ns; time_ns < recorded->end_ns && !recorded->options->old;
	     time_ns += (int64_t)((double)gap_ns * g_rand_double_range(random, 0.5, 1.5)))
		add_event(events, time_ns, EVENT_VISIT, VISIT_GAP_ROUNDS, NO_ACTOR);
}

static int by_time(const void *first, const void *second)
{
	const struct event *a = first, *b = second;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->kind, b->kind);
}

static void write_samples(struct recorded *recorded)
{
	g_autoptr(GArray) events = array_of(struct event);

	for (int cpu = 0; cpu <= recorded->options->workers; cpu++)
		recorded->on_cpu[cpu] = NO_ACTOR;
	for (guint i = 0; i < recorded->played->actors->len; i++)
		add_switches(events, actor_at(recorded->played, (int)i));
	add_timers(recorded, events);
	g_array_sort(events, by_time);
	array_each(struct event, event, events)
		happen(recorded, event);
	if (!recorded->options->old)
		writer_exit(recorded->writer, BOOTED_NS + recorded->end_ns,
			    recorded->watched[MAIN_ACTOR].token_ns);
}

/* One thread's times in one window. */
struct window {
	int64_t number;
	struct share_row share;
	struct input_row input;
};

static void write_window(const struct recorded *recorded, const struct actor *actor,
			 struct window *window)
{
	struct writer *writer = recorded->writer;
	int64_t end_ns = BOOTED_NS + MIN((window->number + 1) * WINDOW_NS, actor->now_ns);

	window->share.thread = window->input.thread = actor->index + 1;
	window->share.cpu = actor->cpu;
	if (window->share.part_ns[PART_PREEMPTED])
		window->share.preempted_by = writer_task(writer, 77, 77, SHAPED_OTHER_TASK);
	writer_window(writer, window->number, &window->share);
	writer_cpu_time(writer, end_ns, actor->cpu, window->share.part_ns);
	if (window->input.waits) {
		int feeder = actor->index - 1;

		window->input.time_ns = end_ns;
		window->input.bytes = window->input.waits * ITEM_BYTES;
		window->input.feeder = writer_task(writer, pid_of(recorded, feeder), tid_of(feeder),
						   actor_at(recorded->played, feeder)->name);
		writer_add(writer, input, &window->input);
	}
	*window = (struct window){ .number = window->number + 1 };
}

static void write_times(const struct recorded *recorded, const struct actor *actor)
{
	static const enum part parts[] = { [THREAD_ON_CPU] = PART_RUNNING,
					   [THREAD_RUNNABLE] = PART_PREEMPTED,
					   [THREAD_BLOCKED] = PART_BLOCKED };
	struct window window = { .number = actor->start_ns / WINDOW_NS };
	int64_t at_ns = actor->start_ns;

	array_each(struct spell, spell, actor->spells) {
		bool reads = spell->activity == ACTIVITY_INPUT && spell->state == THREAD_BLOCKED;

		window.input.waits += reads;
		window.input.blocked_ns += reads ? spell->until_ns - at_ns : 0;
		while (at_ns < spell->until_ns) {
			int64_t window_end_ns = (window.number + 1) * WINDOW_NS;
			int64_t next_ns = MIN(spell->until_ns, window_end_ns);

			window.share.part_ns[parts[spell->state]] += next_ns - at_ns;
			at_ns = next_ns;
			if (at_ns == window_end_ns)
				write_window(recorded, actor, &window);
		}
	}
	if (sum_of_parts(window.share.part_ns))
		write_window(recorded, actor, &window);
}

static void write_threads(const struct recorded *recorded)
{
	for (int i = 0; i < (int)recorded->played->actors->len; i++) {
		const struct actor *actor = actor_at(recorded->played, i);

		writer_thread(recorded->writer,
			      &(struct thread_row){ .id = i + 1,
						    .pid = pid_of(recorded, i),
						    .tid = tid_of(i),
						    .name = actor->name,
						    .creator = i == MAIN_ACTOR ? 0 : MAIN_ACTOR + 1,
						    .start_ns = BOOTED_NS + actor->start_ns,
						    .end_ns = BOOTED_NS + actor->now_ns });
		write_times(recorded, actor);
	}
}

static struct writer *create_writer(const struct shaped *options, const char *path, GError **error)
{
	g_autofree char *id = g_uuid_string_random();
	struct run run = { .id = id,
			   .host = "node0",
			   .kernel = "6.1.0",
			   .target = "job",
			   .cpu_order = "shuffle",
			   .step_option = "auto",
			   .job = "",
			   .frequency_hz = options->frequency_hz,
			   .seed = options->seed,
			   .command_end = COMMAND_EXITED,
			   .cpus = options->workers + 1,
			   .started_unix_ns = 1700000000 * NS_PER_S,
			   .start_ns = BOOTED_NS,
			   .origin_ns = BOOTED_NS,
			   .window_ns = WINDOW_NS,
			   .has_path = !options->old };

	return writer_create(path, &run, error);
}

bool shaped_write(const struct shaped *options, const char *path, GError **error)
{
	g_autoptr(played_t) played = shaped_play(options);
	g_autoptr(GHashTable) stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree struct watched *watched = g_new0(struct watched, played->actors->len);
	g_autofree int *on_cpu = g_new(int, played->options.workers + 1);
	struct recorded recorded = { .played = played,
				     .options = &played->options,
				     .writer = create_writer(&played->options, path, error),
				     .stacks = stacks,
				     .watched = watched,
				     .on_cpu = on_cpu,
				     .round_ns = NS_PER_S / played->options.frequency_hz,
				     .end_ns = actor_at(played, MAIN_ACTOR)->now_ns };

	if (!recorded.writer)
		return false;
	write_threads(&recorded);
	write_samples(&recorded);
	bool written = writer_finish(recorded.writer, BOOTED_NS + recorded.end_ns, error);

	writer_destroy(recorded.writer);
	return written;
}
