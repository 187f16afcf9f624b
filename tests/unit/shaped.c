#include <math.h>

#include "shaped_play.h"

#define USUAL_WORK_NS (1500 * NS_PER_MS)
#define SLICE_NS (3 * NS_PER_MS) /* about what the scheduler gives each of two busy tasks */
#define POLL_NS (200 * NS_PER_US)
#define POST_NS (5 * NS_PER_US)
#define QUEUE_ITEMS 4

static struct shaped with_defaults(struct shaped full)
{
	full.workers = full.workers ?: 4;
	full.step_ns = full.step_ns ?: 4 * NS_PER_MS;
	full.steps = full.steps ?: (int)MAX(USUAL_WORK_NS / full.step_ns, 1);
	full.jitter = full.jitter > 0 ? full.jitter : 0.03;
	full.late_count = full.late_count ?: 1;
	full.stages = full.stages ?: 2;
	full.frequency_hz = full.frequency_hz ?: 99;
	g_assert(full.shape != SHAPE_CHAIN || full.workers % full.stages == 0);
	return full;
}

static const char *interned(char *text)
{
	g_autofree char *owned = text;

	return g_intern_string(owned);
}

#define CODE(...) interned(g_strdup_printf(__VA_ARGS__))

static struct actor *add_actor(struct played *played, int cpu, const char *name, int64_t start_ns)
{
	struct actor *actor = g_new(struct actor, 1);

	*actor =
		(struct actor){ .index = (int)played->actors->len,
				.cpu = cpu,
				.name = name,
				.start_ns = start_ns,
				.now_ns = start_ns,
				.slice_left_ns = g_rand_int_range(played->load_random, 1, SLICE_NS),
				.spells = array_of(struct spell) };
	g_ptr_array_add(played->actors, actor);
	return actor;
}

static void destroy_actor(void *actor)
{
	g_array_unref(((struct actor *)actor)->spells);
	g_free(actor);
}

static void pass(struct actor *actor, struct spell spell, int64_t length_ns)
{
	if (length_ns <= 0)
		return;
	spell.until_ns = actor->now_ns += length_ns;
	g_array_append_val(actor->spells, spell);
}

/* Until it has run for `cpu_ns` or the time is `until_ns`, in turns with the other task. */
static void run(struct played *played, struct actor *actor, struct spell spell, int64_t cpu_ns,
		int64_t until_ns)
{
	double load = played->options.load;

	while (cpu_ns > 0 && actor->now_ns < until_ns) {
		int64_t length_ns = MIN(cpu_ns, until_ns - actor->now_ns);

		if (load > 0)
			length_ns = MIN(length_ns, actor->slice_left_ns);
		spell.state = THREAD_ON_CPU;
		pass(actor, spell, length_ns);
		cpu_ns -= length_ns;
		actor->slice_left_ns -= length_ns;
		if (load <= 0 || actor->slice_left_ns > 0)
			continue;
		double slice_ns = SLICE_NS * g_rand_double_range(played->load_random, 0.5, 1.5);

		spell.state = THREAD_RUNNABLE;
		pass(actor, spell, (int64_t)(slice_ns * load / (1 - load)));
		actor->slice_left_ns =
			(int64_t)(SLICE_NS * g_rand_double_range(played->load_random, 0.5, 1.5));
	}
}

static void compute(struct played *played, struct actor *actor, const char *code, int64_t cpu_ns)
{
	run(played, actor, (struct spell){ .code = code, .waker = NO_ACTOR }, cpu_ns, INT64_MAX);
}

/* `share` is of the usual work in a step. */
static void work(struct played *played, struct actor *actor, const char *code, double share)
{
	int64_t length_ns = (int64_t)(share * (double)played->options.step_ns);

	if (played->options.sleeps_for_work)
		pass(actor,
		     (struct spell){ .state = THREAD_BLOCKED, .code = code, .waker = NO_ACTOR },
		     length_ns);
	else
		compute(played, actor, code, length_ns);
}

struct wait {
	const char *code;
	enum activity activity;
	int waker;
	int64_t until_ns;
};

static void wait_for(struct played *played, struct actor *actor, struct wait wait)
{
	enum waits waits = played->options.waits;
	struct spell spell = { .state = THREAD_BLOCKED,
			       .activity = wait.activity ?: ACTIVITY_WAITING,
			       .code = wait.code,
			       .waker = waits == WAITS_ASLEEP ? wait.waker : NO_ACTOR };

	if (wait.until_ns <= actor->now_ns)
		return;
	if (waits == WAITS_POLLING)
		wait.until_ns += g_rand_int_range(played->load_random, 0, POLL_NS);
	if (waits == WAITS_SPINNING && actor->index != MAIN_ACTOR)
		run(played, actor, spell, INT64_MAX, wait.until_ns);
	else
		pass(actor, spell, wait.until_ns - actor->now_ns);
}

static double draw_work(struct played *played)
{
	double radius = sqrt(-2 * log(1 - g_rand_double(played->work_random)));
	double normal = radius * cos(2 * M_PI * g_rand_double(played->work_random));

	return MAX(1 + played->options.jitter * normal, 0.01);
}

static void do_task(struct played *played, struct actor *worker, bool late)
{
	const struct shaped *options = &played->options;
	double usual = draw_work(played), extra = late ? options->late : 0;

	if (options->late_code == LATE_CODE_INSTEAD && extra > 0) {
		extra += usual;
		usual = 0;
	} else if (options->late_code == LATE_CODE_USUAL) {
		usual += extra;
		extra = 0;
	} else if (options->late_code == LATE_CODE_BEFORE) {
		work(played, worker, "worker;long_task;multiply", extra);
		extra = 0;
	}
	work(played, worker, "worker;usual_task;read_cells", 0.3 * usual);
	work(played, worker, "worker;usual_task;multiply", 0.7 * usual);
	work(played, worker, "worker;long_task;multiply", extra);
}

static void add_workers(struct played *played, int64_t start_ns)
{
	const struct shaped *options = &played->options;
	bool are_programs = options->shape == SHAPE_CHAIN && options->processes;

	for (int cpu = 0; cpu < options->workers; cpu++)
		add_actor(played, cpu,
			  are_programs ? CODE("filter%d", cpu % options->stages) : "job", start_ns);
}

/* The newest threads are the workers. */
static struct actor *worker_at(const struct played *played, int place)
{
	return actor_at(played, (int)played->actors->len - played->options.workers + place);
}

static void join_workers(struct played *played)
{
	struct wait join = { .code = "main;join_workers" };

	for (int place = 0; place < played->options.workers; place++)
		if (worker_at(played, place)->now_ns > join.until_ns) {
			join.until_ns = worker_at(played, place)->now_ns;
			join.waker = worker_at(played, place)->index;
		}
	wait_for(played, actor_at(played, MAIN_ACTOR), join);
}

static void play_pool(struct played *played)
{
	const struct shaped *options = &played->options;
	struct actor *leader = actor_at(played, MAIN_ACTOR);

	for (int step = 0; step < options->steps; step++) {
		int drawn = g_rand_int_range(played->work_random, 0, options->workers);
		int first_late = options->rotating ? drawn : options->late_worker;

		work(played, leader, "main;prepare;multiply", options->serial);
		compute(played, leader, "main;post_tasks", POST_NS);
		if (options->transient || !step)
			add_workers(played, leader->now_ns);
		for (int place = 0; place < options->workers; place++) {
			struct actor *worker = worker_at(played, place);
			int after_first =
				(place - first_late + options->workers) % options->workers;

			wait_for(played, worker,
				 (struct wait){ .code = "worker;wait_for_task",
						.waker = MAIN_ACTOR,
						.until_ns = leader->now_ns });
			do_task(played, worker, after_first < options->late_count);
		}
		join_workers(played);
	}
}

/* When each item was taken by a stage, and when the stage passed it on. */
struct passage {
	int64_t taken_ns, passed_ns;
};

static void pass_item(struct played *played, int place, int item, struct passage *passages)
{
	const struct shaped *options = &played->options;
	struct actor *actor = worker_at(played, place);
	int stage = place % options->stages;
	struct passage *passage = &passages[item * options->stages + stage];

	if (stage)
		wait_for(played, actor,
			 (struct wait){ .code = CODE("stage%d;pop", stage),
					.activity = options->processes ? ACTIVITY_INPUT : 0,
					.waker = actor->index - 1,
					.until_ns = passage[-1].passed_ns });
	passage->taken_ns = actor->now_ns;
	work(played, actor, CODE("stage%d;work%d;multiply", stage, stage),
	     draw_work(played) + (stage == options->late_worker ? options->late : 0));
	if (stage + 1 < options->stages && item >= QUEUE_ITEMS)
		wait_for(played, actor,
			 (struct wait){
				 .code = CODE("stage%d;push", stage),
				 .waker = actor->index + 1,
				 .until_ns = passage[1 - QUEUE_ITEMS * options->stages].taken_ns });
	passage->passed_ns = actor->now_ns;
}

static void play_chain(struct played *played)
{
	const struct shaped *options = &played->options;
	g_autofree struct passage *passages =
		g_new0(struct passage, (size_t)options->steps * options->stages);

	add_workers(played, 0);
	for (int first = 0; first < options->workers; first += options->stages)
		for (int item = 0; item < options->steps; item++)
			for (int stage = 0; stage < options->stages; stage++)
				pass_item(played, first + stage, item, passages);
	join_workers(played);
}

/* The lock goes to whoever has waited longest. */
static void play_lock(struct played *played)
{
	const struct shaped *options = &played->options;
	g_autofree int *turns = g_new0(int, options->workers);
	struct wait lock = { .code = "worker;update", .activity = ACTIVITY_LOCK };

	add_workers(played, 0);
	for (int place = 0; place < options->workers; place++)
		do_task(played, worker_at(played, place), false);
	for (int turn = 0; turn < options->steps * options->workers; turn++) {
		struct actor *next = NULL;

		for (int place = 0; place < options->workers; place++)
			if (turns[place] < options->steps &&
			    (!next || worker_at(played, place)->now_ns < next->now_ns))
				next = worker_at(played, place);
		g_assert(next);
		wait_for(played, next, lock);
		work(played, next, "worker;update;hold_lock", options->held);
		lock.until_ns = next->now_ns;
		lock.waker = next->index;
		if (++turns[next->cpu] < options->steps)
			do_task(played, next, false);
	}
	join_workers(played);
}

struct played *shaped_play(const struct shaped *options)
{
	static void (*const plays[])(struct played * played) = {
		[SHAPE_POOL] = play_pool,
		[SHAPE_CHAIN] = play_chain,
		[SHAPE_LOCK] = play_lock,
	};
	struct played *played = g_new(struct played, 1);

	*played = (struct played){ .options = with_defaults(*options),
				   .actors = g_ptr_array_new_with_free_func(destroy_actor),
				   .work_random = g_rand_new_with_seed(options->seed),
				   .load_random = g_rand_new_with_seed(~options->seed) };
	add_actor(played, played->options.workers, "job", 0);
	plays[options->shape](played);
	compute(played, actor_at(played, MAIN_ACTOR), "main;finish", POST_NS);
	return played;
}

void played_destroy(struct played *played)
{
	g_ptr_array_unref(played->actors);
	g_rand_free(played->work_random);
	g_rand_free(played->load_random);
	g_free(played);
}

int64_t shaped_duration_ns(const struct shaped *options)
{
	g_autoptr(played_t) played = shaped_play(options);

	return actor_at(played, MAIN_ACTOR)->now_ns;
}
