/*
 * Time is cut into stretches, and a stretch's samples are counted in memory. Its sums are written
 * only once they are far fewer than its samples, so that they add little to the file. A reader
 * takes single samples wherever there is no stretch: at the end of a live or killed run, where
 * stacks seldom repeat, and in all of a recording from before there were sums.
 */
#include "recording/sums.h"

/* Fewer are read one by one in a few milliseconds. */
#define MIN_STRETCH_SAMPLES 4096

/* A sum takes the room of one sample. */
#define MIN_SAMPLES_PER_SUM 16

/* Two megabytes. A stretch with more is given up. */
#define MAX_SUMS 32768

/* Readers take a sum's weight as a sample's, in 32 bits. */
#define MAX_STRETCH_WEIGHT UINT32_MAX

struct step_change {
	int64_t step;
	int64_t samples;
};

struct sums {
	struct database *database;
	struct run run; /* for its windows */

	/* The stretch that is still open. It ends after its latest sample. */
	struct stretch_row stretch;
	GHashTable *rows; /* a set of struct sum_row */
	int64_t samples, weight;

	GHashTable *changes[2]; /* since the last commit: of steps, and of windows */
	GArray *dropped; /* likewise: samples that were counted, and then had no room in the table
			  */
};

static guint hash_sum(const void *pointer)
{
	const struct sum_row *sum = pointer;

	return ((uint64_t)key_pair(sum->stack, sum->thread) * UINT64_C(0x9e3779b97f4a7c15) +
		(uint64_t)key_pair(sum->cpu, sum->flags) * UINT64_C(0xc2b2ae3d27d4eb4f)) >>
	       32;
}

static gboolean sums_are_alike(const void *first, const void *second)
{
	const struct sum_row *a = first, *b = second;

	return a->stack == b->stack && a->thread == b->thread && a->cpu == b->cpu &&
	       a->state == b->state && a->flags == b->flags;
}

static void change_count(GHashTable *changes, int64_t step, int64_t samples)
{
	if (step != NO_STEP)
		((struct step_change *)keyed_get(changes, step, sizeof(struct step_change)))
			->samples += samples;
}

static int64_t step_in(sqlite3_value *value)
{
	return sqlite3_value_type(value) == SQLITE_NULL ? NO_STEP : sqlite3_value_int64(value);
}

static void move_sample(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
	struct sums *sums = sqlite3_user_data(call);

	if (sqlite3_value_int(arguments[2]) == THREAD_ON_CPU) {
		change_count(sums->changes[false], step_in(arguments[0]), -1);
		change_count(sums->changes[false], step_in(arguments[1]), 1);
	}
	sqlite3_result_value(call, arguments[1]);
}

static void drop_sample(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **arguments)
{
	struct sums *sums = sqlite3_user_data(call);
	struct sample_row sample = { .time_ns = sqlite3_value_int64(arguments[0]),
				     .thread = sqlite3_value_int64(arguments[1]),
				     .cpu = sqlite3_value_int64(arguments[2]),
				     .stack = sqlite3_value_int64(arguments[3]),
				     .state = sqlite3_value_int64(arguments[4]),
				     .flags = sqlite3_value_int64(arguments[5]),
				     .weight = sqlite3_value_int64(arguments[6]),
				     .step = step_in(arguments[7]) };

	g_array_append_val(sums->dropped, sample);
	sqlite3_result_int(call, false);
}

static void open_stretch(struct sums *sums, int64_t from_ns)
{
	sums->stretch = (struct stretch_row){ .from_ns = from_ns,
					      .until_ns = from_ns,
					      .first_step = INT64_MAX,
					      .last_step = NO_STEP };
	sums->samples = sums->weight = 0;
	g_hash_table_remove_all(sums->rows);
}

struct sums *sums_create(struct database *database, const struct run *run)
{
	struct sums *sums = g_new(struct sums, 1);

	*sums = (struct sums){
		.database = database,
		.run = { .origin_ns = run->origin_ns, .window_ns = run->window_ns },
		.rows = g_hash_table_new_full(hash_sum, sums_are_alike, g_free, NULL),
		.changes = { keyed_table(g_free), keyed_table(g_free) },
		.dropped = array_of(struct sample_row),
	};
	open_stretch(sums, run->start_ns);
	database_define(database, "move_sample", 3, move_sample, sums);
	database_define(database, "drop_sample", 8, drop_sample, sums);
	return sums;
}

void sums_destroy(struct sums *sums)
{
	g_hash_table_unref(sums->rows);
	g_hash_table_unref(sums->changes[false]);
	g_hash_table_unref(sums->changes[true]);
	g_array_unref(sums->dropped);
	g_free(sums);
}

/* Notes that samples of that step may lie in that time. */
static void add_step(struct sums *sums, int64_t step, int64_t from_ns, int64_t until_ns)
{
	struct stretch_row *open = &sums->stretch;

	if (step == NO_STEP)
		return;
	if (from_ns < open->from_ns)
		database_run(sums->database, SET_STRETCH_STEPS, NUMBERS(step, from_ns, until_ns));
	open->first_step = MIN(open->first_step, step);
	open->last_step = MAX(open->last_step, step);
}

void sums_add_step(struct sums *sums, const struct step_row *step)
{
	add_step(sums, step->number, step->start_ns, step->end_ns);
}

static void add_to_open_stretch(struct sums *sums, const struct sum_row *one, int64_t time_ns)
{
	struct sum_row *sum = g_hash_table_lookup(sums->rows, one);

	if (sum) {
		sum->samples += one->samples;
		sum->weight += one->weight;
		if (!sum->samples)
			g_hash_table_remove(sums->rows, one);
	} else {
		g_hash_table_add(sums->rows, g_memdup2(one, sizeof(*one)));
	}
	sums->samples += one->samples;
	sums->weight += one->weight;
	sums->stretch.until_ns = MAX(sums->stretch.until_ns, time_ns + 1);
	if (g_hash_table_size(sums->rows) > MAX_SUMS || sums->weight > MAX_STRETCH_WEIGHT / 2)
		open_stretch(sums, sums->stretch.until_ns);
}

/* `count` is 1, or -1 to take a sample back. */
static void count_sample(struct sums *sums, const struct sample_row *sample, int64_t count)
{
	struct sum_row one = { .thread = sample->thread,
			       .cpu = sample->cpu,
			       .stack = sample->stack,
			       .state = sample->state,
			       .flags = sample->flags,
			       .samples = count,
			       .weight = count * sample->weight };

	if (sample->state == THREAD_ON_CPU) {
		change_count(sums->changes[false], sample->step, count);
		change_count(sums->changes[true], window_at(&sums->run, sample->time_ns), count);
	}
	add_step(sums, sample->step, sample->time_ns, sample->time_ns + 1);
	if (sample->time_ns >= sums->stretch.from_ns) {
		add_to_open_stretch(sums, &one, sample->time_ns);
		return;
	}
	/* The rings are drained in no order, so a few samples come after their stretch. */
	one.until_ns = database_run(sums->database, GET_STRETCH, NUMBERS(sample->time_ns));
	if (one.until_ns)
		database_put(sums->database, TABLE_sum, &one);
}

void sums_add(struct sums *sums, const struct sample_row *sample)
{
	count_sample(sums, sample, 1);
}

static int by_key(const void *first, const void *second)
{
	const struct sum_row *a = first, *b = second;

	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	return COMPARE(key_pair(a->cpu, a->stack), key_pair(b->cpu, b->stack));
}

/* In the order of the table's key, which fills its pages. */
static void write_stretch(struct sums *sums)
{
	g_autoptr(GList) rows = g_list_sort(g_hash_table_get_keys(sums->rows), by_key);

	database_put(sums->database, TABLE_stretch, &sums->stretch);
	for (GList *item = rows; item; item = item->next) {
		struct sum_row *sum = item->data;

		sum->until_ns = sums->stretch.until_ns;
		database_put(sums->database, TABLE_sum, sum);
	}
	open_stretch(sums, sums->stretch.until_ns);
}

static int by_step(const void *a, const void *b)
{
	return COMPARE(((const struct step_change *)a)->step,
		       ((const struct step_change *)b)->step);
}

static void write_changes(struct sums *sums, bool windowed)
{
	g_autoptr(GList) changes =
		g_list_sort(g_hash_table_get_values(sums->changes[windowed]), by_step);

	for (GList *item = changes; item; item = item->next) {
		const struct step_change *change = item->data;

		if (change->samples)
			database_put(sums->database, TABLE_step_sum,
				     &(struct step_sum_row){ .windowed = windowed,
							     .step = change->step,
							     .samples = change->samples });
	}
	g_hash_table_remove_all(sums->changes[windowed]);
}

void sums_write(struct sums *sums)
{
	database_flush(sums->database);
	array_each(struct sample_row, sample, sums->dropped)
		count_sample(sums, sample, -1);
	g_array_set_size(sums->dropped, 0);
	write_changes(sums, false);
	write_changes(sums, true);
	if (sums->samples >= MIN_STRETCH_SAMPLES &&
	    sums->samples >= MIN_SAMPLES_PER_SUM * (int64_t)g_hash_table_size(sums->rows))
		write_stretch(sums);
}

void sums_prune(struct sums *sums, int64_t start_ns)
{
	sums_write(sums);
	if (sums->stretch.from_ns < start_ns)
		open_stretch(sums, MAX(sums->stretch.until_ns, start_ns));
}
