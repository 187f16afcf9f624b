#include "recording/writer.h"

#include <string.h>

#include "recording/interner.h"
#include "recording/schema.h"

/* Past this we forget those that we have written, and write some twice. */
#define MAX_KNOWN_CULPRITS (1 << 18)

/* A program that puts a counter in its labels would make new gauges for ever. */
#define MAX_GAUGES 256

#define PARTS(ns) (ns)[0], (ns)[1], (ns)[2], (ns)[3], (ns)[4], (ns)[5], (ns)[6]

struct writer {
	struct database database;
	struct interner *interner;
	GHashTable *culprits; /* the text of each row -> its id */
	GHashTable *sites;    /* likewise */
	GHashTable *gauges;   /* likewise */
	int64_t last_step_id;
};

struct writer *writer_create(const char *path, const struct run *run, GError **error)
{
	struct writer *writer = g_new0(struct writer, 1);

	database_create(&writer->database, path);
	writer->interner = interner_create(&writer->database);
	writer->culprits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->gauges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	put_row(&writer->database, PUT_RUN,
		TEXTS(run->id, run->host, run->kernel, run->target, run->cpu_order,
		      run->step_option, run->job),
		NUMBERS(run->frequency_hz, run->seed, run->wall, run->own_pid, run->cpus,
			run->started_unix_ns, run->start_ns, run->origin_ns, run->window_ns,
			run->start_ns, false));
	database_move_to_file(&writer->database);
	if (writer_commit(writer, run->start_ns, error))
		return writer;
	writer_destroy(writer);
	return NULL;
}

void writer_destroy(struct writer *writer)
{
	database_close(&writer->database);
	interner_destroy(writer->interner);
	g_hash_table_unref(writer->culprits);
	g_hash_table_unref(writer->sites);
	g_hash_table_unref(writer->gauges);
	g_free(writer);
}

static bool commit(struct writer *writer, int64_t end_ns, bool finished, GError **error)
{
	put_row(&writer->database, PUT_END, NO_TEXTS, NUMBERS(end_ns, finished));
	if (!database_execute(&writer->database, finished ? "COMMIT" : "COMMIT; BEGIN")) {
		g_propagate_error(error, g_error_copy(writer->database.error));
		return false;
	}
	if (g_hash_table_size(writer->culprits) > MAX_KNOWN_CULPRITS)
		g_hash_table_remove_all(writer->culprits);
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
	/* Someone who is reading the file prevents this. It is complete all the same. */
	sqlite3_exec(writer->database.connection, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
	return true;
}

struct extent writer_extent(const struct writer *writer)
{
	const int64_t *rows = writer->database.rows;

	return (struct extent){ rows[PUT_THREAD], rows[PUT_FRAME] + rows[PUT_CULPRIT],
				rows[PUT_STACK], rows[PUT_STEP],
				.highest_id = writer->database.highest_id };
}

void writer_thread(struct writer *writer, const struct thread_row *thread)
{
	put_row(&writer->database, PUT_THREAD, TEXTS(thread->name),
		NUMBERS(thread->id, thread->pid, thread->tid, thread->start_ns, thread->end_ns));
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

uint32_t writer_culprit(struct writer *writer, uint32_t pid, uint32_t tid, const char *name)
{
	return put_once(&writer->database, writer->culprits, g_strdup_printf("%u %s", tid, name),
			PUT_CULPRIT, TEXTS(name), NUMBERS(pid, tid));
}

uint32_t writer_site(struct writer *writer, const struct site_row *site)
{
	char *key = g_strdup_printf("%d %d %u %u %s", site->source, site->named, site->place,
				    site->team, site->name);

	return put_once(&writer->database, writer->sites, key, PUT_SITE,
			TEXTS(step_source_names[site->source], site->name),
			NUMBERS(site->place, site->team, site->named));
}

void writer_sample(struct writer *writer, const struct sample_row *sample)
{
	put_row(&writer->database, PUT_SAMPLE, NO_TEXTS,
		NUMBERS(sample->time_ns, sample->thread, sample->cpu, sample->round, sample->stack,
			sample->state, sample->weight, sample->dealt, sample->whole,
			sample->waiting, sample->step));
}

void writer_step(struct writer *writer, const struct step_row *step, const struct share_row *shares,
		 size_t count)
{
	writer->last_step_id = put_row(
		&writer->database, PUT_STEP, NO_TEXTS,
		NUMBERS(step->number, step->site, step->start_ns, step->end_ns, step->serial_ns));
	for (const struct share_row *share = shares; share < shares + count; share++)
		put_row(&writer->database, PUT_SHARE, NO_TEXTS,
			NUMBERS(writer->last_step_id, share->thread, share->cpu, share->arrive_ns,
				share->wait_ns, PARTS(share->part_ns), share->holder,
				share->interrupt));
}

void writer_label_samples(struct writer *writer, const struct step_row *step)
{
	put_row(&writer->database, PUT_LABELS, NO_TEXTS,
		NUMBERS(step->number, step->start_ns, step->end_ns, writer->last_step_id));
	if (g_hash_table_size(writer->gauges))
		put_row(&writer->database, PUT_READING_LABELS, NO_TEXTS,
			NUMBERS(step->number, step->start_ns, step->end_ns, writer->last_step_id,
				step->site));
}

void writer_unlabel_samples(struct writer *writer)
{
	database_execute(&writer->database, "UPDATE samples SET step = NULL WHERE step NOT NULL");
	database_execute(&writer->database, "UPDATE readings SET step = NULL WHERE step NOT NULL");
}

void writer_input(struct writer *writer, const struct input_row *input)
{
	put_row(&writer->database, PUT_INPUT, NO_TEXTS,
		NUMBERS(input->time_ns, input->thread, input->blocked_ns, input->waits,
			input->bytes, input->feeder, input->from_parent));
}

void writer_fragment(struct writer *writer, const struct fragment_row *fragment)
{
	int64_t id = put_row(&writer->database, PUT_FRAGMENT, TEXTS(fragment->name),
			     NUMBERS(fragment->step, fragment->stage, fragment->microbatch,
				     fragment->thread, fragment->begin_ns, fragment->end_ns));

	put_row(&writer->database, PUT_FRAGMENT_LABELS, NO_TEXTS,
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
	uint32_t gauge = put_once(&writer->database, writer->gauges, key, PUT_GAUGE,
				  TEXTS(reading->name, reading->label), NULL, 0);

	put_row(&writer->database, PUT_READING, NO_TEXTS,
		NUMBERS(reading->time_ns, reading->thread, gauge, reading->value, reading->step));
	return true;
}

void writer_window(struct writer *writer, int64_t number, const struct share_row *share)
{
	put_row(&writer->database, PUT_WINDOW, NO_TEXTS,
		NUMBERS(number, share->thread, share->cpu, PARTS(share->part_ns), share->holder));
}

void writer_count(struct writer *writer, int64_t time_ns, enum counter counter, int64_t value)
{
	if (value)
		put_row(&writer->database, PUT_COUNT, TEXTS(counter_names[counter]),
			NUMBERS(time_ns, value));
}

void writer_cpu_time(struct writer *writer, int64_t time_ns, int cpu, const int64_t *part_ns)
{
	if (sum_of_parts(part_ns))
		put_row(&writer->database, PUT_CPU_TIME, NO_TEXTS,
			NUMBERS(time_ns, cpu, PARTS(part_ns)));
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
	char *sql = sqlite3_mprintf("UPDATE run SET start_ns = %lld, started_unix_ns = %lld; %s",
				    (long long)run->start_ns, (long long)run->started_unix_ns,
				    recording_pruning);

	database_execute(database, sql);
	sqlite3_free(sql);
	database->rows[PUT_THREAD] = database_ask(database, "SELECT count(*) FROM threads");
	database->rows[PUT_FRAME] = database_ask(database, "SELECT count(*) FROM frames");
	database->rows[PUT_CULPRIT] = database_ask(database, "SELECT count(*) FROM culprits");
	database->rows[PUT_STACK] = database_ask(database, "SELECT count(*) FROM stacks");
	database->rows[PUT_STEP] = database_ask(database, "SELECT count(*) FROM steps");
	interner_forget(writer->interner);
	g_hash_table_remove_all(writer->culprits);
	g_hash_table_remove_all(writer->sites);
	g_hash_table_foreach_remove(writer->gauges, is_gauge_gone, database);
}
