#include "recording/writer.h"

#include <errno.h>
#include <string.h>

#include "recording/instants.h"
#include "recording/interner.h"
#include "recording/schema.h"
#include "recording/shares.h"
#include "recording/step_queue.h"
#include "recording/sums.h"

/* Past this we forget those that we have written, and write some twice. */
#define MAX_KNOWN_TASKS (1 << 18)

/* A program that puts a counter in its labels would make new gauges for ever. */
#define MAX_GAUGES 256

/* For so long before the end, a sample on the CPU or a thread's exit may be what ends the path. */
#define PATH_END_SPAN_NS NS_PER_S

struct writer {
	struct database database;
	struct interner *interner;
	struct sums *sums;
	GHashTable *tasks;  /* the text of each row -> its id */
	GHashTable *sites;  /* likewise */
	GHashTable *gauges; /* likewise */
	struct step_queue *steps;
	struct instants instants;
	int64_t last_exit_ns, last_exit_path_ns;
};

void writer_describe(struct writer *writer, const struct run *run)
{
	g_autofree char *share_fields = shares_fields();
	struct run row = *run;

	row.share_fields = share_fields;
	row.end_ns = run->start_ns;
	row.finished = false;
	row.summed = true;
	database_execute(&writer->database, "DELETE FROM run");
	database_put(&writer->database, TABLE_run, &row);
}

struct writer *writer_create_in(struct recording_file *file, const struct run *run, GError **error)
{
	struct writer *writer = g_new0(struct writer, 1);

	database_create(&writer->database, file);
	writer->interner = interner_create(&writer->database);
	writer->tasks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->gauges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer_describe(writer, run);
	database_move_to_file(&writer->database);
	writer->sums = sums_create(&writer->database, run);
	writer->steps = step_queue_create(&writer->database);
	if (writer_commit(writer, run->start_ns, error))
		return writer;
	writer_destroy(writer);
	return NULL;
}

struct writer *writer_create(const char *path, const struct run *run, GError **error)
{
	g_autoptr(recording_file_t) file = recording_file_claim(path, error);

	return file ? writer_create_in(file, run, error) : NULL;
}

void writer_destroy(struct writer *writer)
{
	database_close(&writer->database);
	interner_destroy(writer->interner);
	step_queue_destroy(writer->steps);
	sums_destroy(writer->sums);
	g_hash_table_unref(writer->tasks);
	g_hash_table_unref(writer->sites);
	g_hash_table_unref(writer->gauges);
	g_free(writer);
}

void writer_cut_short(struct writer *writer, const char *why)
{
	database_end(&writer->database, why);
}

static bool fail_for_good(struct writer *writer, GError **error)
{
	int cause = writer->database.cause;
	g_autofree char *why = g_strdup_printf("it could not be written any further (%s)",
					       g_strerror(cause ? cause : EIO));

	writer_cut_short(writer, why);
	g_propagate_error(error, g_error_copy(writer->database.error));
	return false;
}

void writer_exit(struct writer *writer, int64_t time_ns, int64_t path_ns)
{
	if (time_ns < writer->last_exit_ns || !path_ns)
		return;
	writer->last_exit_ns = time_ns;
	writer->last_exit_path_ns = path_ns;
}

static void end_path(struct writer *writer, int64_t end_ns, bool finished)
{
	int64_t from_ns = end_ns - PATH_END_SPAN_NS;
	bool by_exit = finished && writer->last_exit_ns >= from_ns;

	database_run(&writer->database, SET_PATH_END,
		     NUMBERS(by_exit ? writer->last_exit_path_ns : 0, from_ns, end_ns));
}

static bool commit(struct writer *writer, int64_t end_ns, bool finished, GError **error)
{
	step_queue_flush(writer->steps);
	sums_write(writer->sums);
	end_path(writer, end_ns, finished);
	database_run(&writer->database, SET_END, NUMBERS(end_ns, finished));
	if (!database_execute(&writer->database, finished ? "COMMIT" : "COMMIT; BEGIN"))
		return fail_for_good(writer, error);
	if (g_hash_table_size(writer->tasks) > MAX_KNOWN_TASKS)
		g_hash_table_remove_all(writer->tasks);
	return true;
}

bool writer_commit(struct writer *writer, int64_t end_ns, GError **error)
{
	return commit(writer, end_ns, false, error);
}

bool writer_finish(struct writer *writer, int64_t end_ns, GError **error)
{
	if (!commit(writer, end_ns, true, error))
		return false;
	database_end(&writer->database, NULL);
	return true;
}

struct extent writer_extent(const struct writer *writer)
{
	const int64_t *rows = writer->database.rows;

	return (struct extent){ .threads = rows[TABLE_thread],
				.names = rows[TABLE_frame] + rows[TABLE_task],
				.stacks = rows[TABLE_stack] +
					  writer->database.queues[TABLE_stack].length,
				.steps = rows[TABLE_step] + step_queue_length(writer->steps),
				.highest_id = writer->database.highest_id };
}

void writer_thread(struct writer *writer, const struct thread_row *thread)
{
	database_put(&writer->database, TABLE_thread, thread);
}

uint32_t writer_stack(struct writer *writer, const char *thread_name, struct frame *const *frames,
		      size_t count, bool whole)
{
	return interner_stack(writer->interner, thread_name, frames, count, whole);
}

uint32_t writer_copy_stack(struct writer *writer, struct writer *from, uint32_t stack)
{
	return interner_copy_stack(writer->interner, &from->database, stack);
}

uint32_t writer_task(struct writer *writer, uint32_t pid, uint32_t tid, const char *name)
{
	return database_put_once(&writer->database, writer->tasks,
				 g_strdup_printf("%u %s", tid, name), TABLE_task,
				 &(struct task_row){ .pid = pid, .tid = tid, .name = name });
}

uint32_t writer_site(struct writer *writer, const struct site_row *site)
{
	char *key = g_strdup_printf("%d %d %u %u %s", site->source, site->named, site->place,
				    site->team, site->name);

	return database_put_once(&writer->database, writer->sites, key, TABLE_site, site);
}

void writer_rename_frame(struct writer *writer, const struct frame *frame, const struct frame *as)
{
	interner_rename(writer->interner, frame, as);
}

void writer_rename_site(struct writer *writer, uint32_t id, const char *name)
{
	database_put(&writer->database, TABLE_site, &(struct site_row){ .id = id, .name = name });
}

void writer_sample(struct writer *writer, const struct sample_row *sample)
{
	database_queue(&writer->database, TABLE_sample, sample);
	instants_add(&writer->instants, sample->time_ns);
	sums_add(writer->sums, sample);
}

void writer_step(struct writer *writer, const struct step_row *step, const struct share_row *shares,
		 size_t count)
{
	step_queue_add(writer->steps, step, shares, count);
}

void writer_label_samples(struct writer *writer, const struct step_row *step)
{
	if (!instants_may_lie_in(&writer->instants, step->start_ns, step->end_ns))
		return;
	database_run(&writer->database, SET_LABELS,
		     NUMBERS(step->number, step->start_ns, step->end_ns));
	sums_add_step(writer->sums, step);
	if (g_hash_table_size(writer->gauges))
		database_run(&writer->database, SET_READING_LABELS,
			     NUMBERS(step->number, step->start_ns, step->end_ns, step->site));
}

void writer_unlabel_samples(struct writer *writer)
{
	database_execute(&writer->database,
			 "UPDATE samples SET step = move_sample(step, NULL, state)"
			 " WHERE step NOT NULL");
	database_execute(&writer->database, "UPDATE readings SET step = NULL WHERE step NOT NULL");
}

void writer_put(struct writer *writer, enum table_id id, const void *row)
{
	database_put(&writer->database, id, row);
}

void writer_fragment(struct writer *writer, const struct fragment_row *fragment)
{
	int64_t id = database_put(&writer->database, TABLE_fragment, fragment);

	if (instants_may_lie_in(&writer->instants, fragment->begin_ns, fragment->end_ns))
		database_run(&writer->database, SET_FRAGMENT_LABELS,
			     NUMBERS(id, fragment->thread, fragment->begin_ns, fragment->end_ns));
}

bool writer_reading(struct writer *writer, const struct reading_row *reading)
{
	char *key =
		g_strdup_printf("%zu %s%s", strlen(reading->name), reading->name, reading->label);

	if (g_hash_table_size(writer->gauges) >= MAX_GAUGES &&
	    !g_hash_table_contains(writer->gauges, key)) {
		g_free(key);
		return false;
	}
	struct reading_row row = *reading;

	row.gauge = database_put_once(
		&writer->database, writer->gauges, key, TABLE_gauge,
		&(struct gauge_row){ .name = reading->name, .label = reading->label });
	database_put(&writer->database, TABLE_reading, &row);
	instants_add(&writer->instants, reading->time_ns);
	return true;
}

void writer_window(struct writer *writer, int64_t number, const struct share_row *share)
{
	struct share_row row = *share;

	row.step = number;
	database_queue(&writer->database, TABLE_window, &row);
}

void writer_count(struct writer *writer, int64_t time_ns, enum counter counter, int64_t value)
{
	if (value)
		database_put(&writer->database, TABLE_count,
			     &(struct count_row){
				     .time_ns = time_ns, .counter = counter, .value = value });
}

void writer_cpu_time(struct writer *writer, int64_t time_ns, int cpu, const int64_t *part_ns)
{
	struct cpu_time_row row = { .time_ns = time_ns, .cpu = cpu };

	memcpy(row.part_ns, part_ns, sizeof(row.part_ns));
	if (sum_of_parts(part_ns))
		database_put(&writer->database, TABLE_cpu_time, &row);
}

static gboolean is_gauge_gone(G_GNUC_UNUSED void *key, void *id, void *database)
{
	g_autofree char *query =
		g_strdup_printf("SELECT 1 FROM gauges WHERE id = %u", GPOINTER_TO_UINT(id));

	return !database_ask(database, query);
}

void writer_prune(struct writer *writer, const struct run *run)
{
	struct database *database = &writer->database;
	g_autofree char *pruning = schema_pruning();

	step_queue_flush(writer->steps);
	sums_prune(writer->sums, run->start_ns);
	writer_describe(writer, run);
	database_execute(database, pruning);
	database->rows[TABLE_thread] = database_ask(database, "SELECT count(*) FROM threads");
	database->rows[TABLE_frame] = database_ask(database, "SELECT count(*) FROM frames");
	database->rows[TABLE_task] = database_ask(database, "SELECT count(*) FROM tasks");
	database->rows[TABLE_stack] = database_ask(database, "SELECT count(*) FROM stacks");
	database->rows[TABLE_step] = database_ask(database, "SELECT count(*) FROM steps");
	interner_forget(writer->interner);
	g_hash_table_remove_all(writer->tasks);
	g_hash_table_remove_all(writer->sites);
	g_hash_table_foreach_remove(writer->gauges, is_gauge_gone, database);
}
