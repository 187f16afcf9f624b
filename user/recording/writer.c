#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/invoker.h"
#include "base/text.h"
#include "recording/schema.h"

/*
 * What we remember of the rows written, so as not to write them again. Past these we forget, and
 * write some twice: readers merge equal stacks, so nothing is lost and memory stays bounded.
 */
#define MAX_KNOWN_STACKS (1 << 20)
#define MAX_KNOWN_NAMES (1 << 18)

/* A longer name says nothing more, and a hostile file could make one of any length. */
#define MAX_NAME_BYTES 4096

#define SEVEN "?, ?, ?, ?, ?, ?, ?"
#define ADD(column) column " = " column " + excluded." column ", "

enum statement {
	PUT_RUN,
	PUT_END,
	PUT_COUNT,
	PUT_CPU_TIME,
	PUT_THREAD,
	PUT_FRAME,
	PUT_STACK,
	PUT_SAMPLE,
	PUT_CULPRIT,
	PUT_SITE,
	PUT_STEP,
	PUT_SHARE,
	PUT_LABELS,
	PUT_WINDOW,
	PUT_FRAGMENT,
	PUT_FRAGMENT_LABELS,
	PUT_GAUGE,
	PUT_READING,
	PUT_READING_LABELS,
	PUT_INPUT,
	GET_STACK,
	STATEMENT_COUNT,
};

/* clang-format off */
static const char *const statements[STATEMENT_COUNT] = {
	[PUT_RUN] = "INSERT INTO run(" RUN_COLUMNS ") VALUES (" SEVEN ", " SEVEN ", ?, ?, ?, ?)",
	[PUT_END] = "UPDATE run SET end_ns = ?, finished = ?",
	[PUT_COUNT] = "INSERT INTO counts(name, time_ns, value) VALUES (?, ?, ?)",
	[PUT_CPU_TIME] = "INSERT INTO cpu_times VALUES (?, ?, " SEVEN ")",
	[PUT_THREAD] = "REPLACE INTO threads(name, id, pid, tid, start_ns, end_ns)"
		       " VALUES (?, ?, ?, ?, ?, nullif(?, 0))",
	[PUT_FRAME] = "INSERT INTO frames(name, module, source, kind, line)"
		      " VALUES (?, ?, ?, ?, nullif(?, 0))",
	[PUT_STACK] = "INSERT INTO stacks(parent, frame) VALUES (nullif(?, 0), ?)",
	[PUT_SAMPLE] = "REPLACE INTO samples VALUES (" SEVEN ", ?, ?, ?, nullif(?, -1), NULL)",
	[PUT_CULPRIT] = "INSERT INTO culprits(name, pid, tid) VALUES (?, ?, ?)",
	[PUT_SITE] = "INSERT INTO sites(source, name, place, team, named) VALUES (?, ?, ?, ?, ?)",
	[PUT_STEP] = "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?)",
	[PUT_SHARE] = "REPLACE INTO shares VALUES (?, ?, ?, ?, ?, " SEVEN ", ?, ?)",
	/* A team's step takes its own threads' samples, and those that no other has claimed. */
	[PUT_LABELS] = "UPDATE samples SET step = ?1 WHERE time_ns >= ?2 AND time_ns < ?3 AND"
		       " (step IS NULL OR EXISTS (SELECT 1 FROM shares"
		       " WHERE shares.step = ?4 AND shares.thread = samples.thread))",
	[PUT_WINDOW] = "INSERT INTO windows VALUES (?, ?, ?, " SEVEN ", ?) ON CONFLICT DO UPDATE SET "
		       ADD("running_ns") ADD("preempted_ns") ADD("throttled_ns") ADD("blocked_ns")
		       ADD("interrupts_ns") ADD("steal_ns") ADD("waking_ns")
		       "holder = iif(excluded.preempted_ns > preempted_ns, excluded.holder, holder)",
	[PUT_FRAGMENT] = "INSERT INTO fragments(name, step, stage, microbatch, thread, begin_ns, end_ns)"
			 " VALUES (?, nullif(?, -1), ?, ?, ?, ?, ?)",
	[PUT_INPUT] = "INSERT INTO inputs VALUES (" SEVEN ")",
	[PUT_FRAGMENT_LABELS] = "UPDATE samples SET fragment = ? WHERE thread = ? AND"
				" time_ns >= ? AND time_ns < ?",
	[PUT_GAUGE] = "INSERT INTO gauges(name, label) VALUES (?, ?)",
	[PUT_READING] = "REPLACE INTO readings VALUES (?, ?, ?, ?, nullif(?, -1))",
	/* As for samples, but a thread that names its steps has labelled its own readings. */
	[PUT_READING_LABELS] = "UPDATE readings SET step = ?1 WHERE time_ns >= ?2 AND time_ns < ?3 AND"
			       " (step IS NULL OR NOT (SELECT named FROM sites WHERE id = ?5) AND"
			       " EXISTS (SELECT 1 FROM shares"
			       " WHERE shares.step = ?4 AND shares.thread = readings.thread))",
	[GET_STACK] = "WITH RECURSIVE path(id) AS (SELECT ?1 UNION SELECT parent FROM stacks"
		      " JOIN path USING (id)) SELECT kind, line, name, module, source FROM path"
		      " JOIN stacks USING (id) JOIN frames ON frames.id = frame ORDER BY path.id",
};
/* clang-format on */

struct writer {
	char *path;
	sqlite3 *db;
	sqlite3_stmt *statements[STATEMENT_COUNT];
	GError *error;
	uint32_t memo_owner;
	GHashTable *names;  /* the text of a frame or culprit -> its id */
	GHashTable *sites;  /* likewise */
	GHashTable *gauges; /* likewise */
	GHashTable *stacks; /* of struct known_stack */
	int64_t last_step_id;
};

struct known_stack {
	int64_t parent_and_frame;
	uint32_t id;
};

static bool check(struct writer *writer, int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE && !writer->error)
		fail(&writer->error, "cannot write %s: %s; free some space, or name another place",
		     writer->path, sqlite3_errmsg(writer->db));
	return !writer->error;
}

static bool execute(struct writer *writer, const char *sql)
{
	return check(writer, sqlite3_exec(writer->db, sql, NULL, NULL, NULL));
}

/* Every statement takes its texts first, and then its numbers. Returns the new row's id. */
static int64_t put_row(struct writer *writer, enum statement which, const char *const *texts,
		       int text_count, const int64_t *numbers, int number_count)
{
	sqlite3_stmt *statement = writer->statements[which];

	if (writer->error)
		return 0;
	for (int i = 0; i < text_count; i++)
		sqlite3_bind_text(statement, i + 1,
				  texts[i] ? text_clean(texts[i], MAX_NAME_BYTES) : NULL, -1,
				  g_free);
	for (int i = 0; i < number_count; i++)
		sqlite3_bind_int64(statement, text_count + i + 1, numbers[i]);
	check(writer, sqlite3_step(statement));
	sqlite3_reset(statement);
	return sqlite3_last_insert_rowid(writer->db);
}

#define LIST(type, ...) (type[]){ __VA_ARGS__ }, G_N_ELEMENTS(((type[]){ __VA_ARGS__ }))
#define TEXTS(...) LIST(const char *, __VA_ARGS__)
#define NO_TEXTS NULL, 0
#define NUMBERS(...) LIST(int64_t, __VA_ARGS__)
#define PARTS(ns) (ns)[0], (ns)[1], (ns)[2], (ns)[3], (ns)[4], (ns)[5], (ns)[6]

static bool create_file(const char *path, GError **error)
{
	static const char *const endings[] = { "", "-wal", "-shm", "-journal", ".cache" };

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *stale = g_strconcat(path, endings[i], NULL);

		unlink(stale);
	}
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail(error, "cannot create %s: %s; name another place", path,
			    g_strerror(errno));
	invoker_give(fd); /* SQLite gives its side files the same owner */
	return true;
}

/* SQLite can then be told to follow no link, and cannot take the name for a URI. */
static char *resolve_folder(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *resolved = realpath(folder, NULL);

	return g_build_filename(resolved ? resolved : folder, name, NULL);
}

static void begin(struct writer *writer, const struct run *run)
{
	/*
	 * With a write-ahead log, readers can follow a live run, and a killed one leaves nothing to
	 * roll back. A checkpoint at each commit keeps the main file complete even without the log.
	 */
	if (!check(writer, sqlite3_open_v2(writer->path, &writer->db,
					   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
						   SQLITE_OPEN_NOFOLLOW,
					   NULL)) ||
	    !execute(writer, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
			     "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1; BEGIN") ||
	    !execute(writer, recording_schema))
		return;
	for (int i = 0; i < STATEMENT_COUNT; i++)
		check(writer, sqlite3_prepare_v2(writer->db, statements[i], -1,
						 &writer->statements[i], NULL));
	put_row(writer, PUT_RUN,
		TEXTS(run->id, run->host, run->kernel, run->target, run->cpu_order,
		      run->step_option, run->job),
		NUMBERS(run->frequency_hz, run->seed, run->wall, run->own_pid, run->cpus,
			run->started_unix_ns, run->start_ns, run->origin_ns, run->window_ns,
			run->start_ns, false));
}

static void forget_names(struct writer *writer)
{
	static int last_owner;

	g_hash_table_remove_all(writer->names);
	writer->memo_owner = g_atomic_int_add(&last_owner, 1) + 1;
}

struct writer *writer_create(const char *path, const struct run *run, GError **error)
{
	if (!create_file(path, error))
		return NULL;
	struct writer *writer = g_new0(struct writer, 1);

	writer->path = resolve_folder(path);
	writer->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->gauges = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	writer->stacks = keyed_table(g_free);
	forget_names(writer);
	begin(writer, run);
	if (writer_commit(writer, run->start_ns, error))
		return writer;
	writer_destroy(writer);
	return NULL;
}

void writer_destroy(struct writer *writer)
{
	for (int i = 0; i < STATEMENT_COUNT; i++)
		sqlite3_finalize(writer->statements[i]);
	sqlite3_close(writer->db);
	g_hash_table_unref(writer->names);
	g_hash_table_unref(writer->sites);
	g_hash_table_unref(writer->gauges);
	g_hash_table_unref(writer->stacks);
	g_clear_error(&writer->error);
	g_free(writer->path);
	g_free(writer);
}

static bool commit(struct writer *writer, int64_t end_ns, bool finished, GError **error)
{
	put_row(writer, PUT_END, NO_TEXTS, NUMBERS(end_ns, finished));
	if (writer->error || !execute(writer, finished ? "COMMIT" : "COMMIT; BEGIN")) {
		g_propagate_error(error, g_error_copy(writer->error));
		return false;
	}
	if (g_hash_table_size(writer->stacks) > MAX_KNOWN_STACKS)
		g_hash_table_remove_all(writer->stacks);
	if (g_hash_table_size(writer->names) > MAX_KNOWN_NAMES)
		forget_names(writer);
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
	sqlite3_exec(writer->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
	return true;
}

void writer_thread(struct writer *writer, const struct thread_row *thread)
{
	put_row(writer, PUT_THREAD, TEXTS(thread->name),
		NUMBERS(thread->id, thread->pid, thread->tid, thread->start_ns, thread->end_ns));
}

/* The id of the row known as `key`, which is added if there is none. Takes over the key. */
static uint32_t put_once(struct writer *writer, GHashTable *known, char *key, enum statement which,
			 const char *const *texts, int text_count, const int64_t *numbers,
			 int number_count)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));

	if (id) {
		g_free(key);
		return id;
	}
	id = put_row(writer, which, texts, text_count, numbers, number_count);
	g_hash_table_insert(known, key, GUINT_TO_POINTER(id));
	return id;
}

static uint32_t frame_id(struct writer *writer, struct frame *frame)
{
	if (frame->memo_owner == writer->memo_owner)
		return frame->memo_id;
	char *key = g_strdup_printf("%d %d %s\n%s\n%s", frame->kind, frame->line, frame->name,
				    frame->module ? frame->module : "",
				    frame->source ? frame->source : "");

	frame->memo_owner = writer->memo_owner;
	frame->memo_id = put_once(writer, writer->names, key, PUT_FRAME,
				  TEXTS(frame->name, frame->module, frame->source),
				  NUMBERS(frame->kind, frame->line));
	return frame->memo_id;
}

static uint32_t callee_stack(struct writer *writer, uint32_t parent, struct frame *frame)
{
	uint32_t id = frame_id(writer, frame);
	struct known_stack *stack = keyed_get(writer->stacks, key_pair(parent, id), sizeof(*stack));

	if (!stack->id)
		stack->id = put_row(writer, PUT_STACK, NO_TEXTS, NUMBERS(parent, id));
	return stack->id;
}

uint32_t writer_stack(struct writer *writer, const char *thread_name, struct frame *const *frames,
		      size_t count, bool whole)
{
	uint32_t id = callee_stack(writer, 0, &(struct frame){ FRAME_THREAD, .name = thread_name });

	if (!whole)
		id = callee_stack(writer, id, &(struct frame){ FRAME_NOTE, .name = "[truncated]" });
	for (size_t i = 0; i < count; i++)
		id = callee_stack(writer, id, frames[i]);
	return id;
}

uint32_t writer_culprit(struct writer *writer, uint32_t pid, uint32_t tid, const char *name)
{
	return put_once(writer, writer->names, g_strdup_printf("culprit %u %s", tid, name),
			PUT_CULPRIT, TEXTS(name), NUMBERS(pid, tid));
}

uint32_t writer_site(struct writer *writer, const struct site_row *site)
{
	char *key = g_strdup_printf("%d %d %u %u %s", site->source, site->named, site->place,
				    site->team, site->name);

	return put_once(writer, writer->sites, key, PUT_SITE,
			TEXTS(step_source_names[site->source], site->name),
			NUMBERS(site->place, site->team, site->named));
}

void writer_sample(struct writer *writer, const struct sample_row *sample)
{
	put_row(writer, PUT_SAMPLE, NO_TEXTS,
		NUMBERS(sample->time_ns, sample->thread, sample->cpu, sample->round, sample->stack,
			sample->state, sample->weight, sample->dealt, sample->whole,
			sample->waiting, sample->step));
}

void writer_step(struct writer *writer, const struct step_row *step, const struct share_row *shares,
		 size_t count)
{
	writer->last_step_id = put_row(
		writer, PUT_STEP, NO_TEXTS,
		NUMBERS(step->number, step->site, step->start_ns, step->end_ns, step->serial_ns));
	for (const struct share_row *share = shares; share < shares + count; share++)
		put_row(writer, PUT_SHARE, NO_TEXTS,
			NUMBERS(writer->last_step_id, share->thread, share->cpu, share->arrive_ns,
				share->wait_ns, PARTS(share->part_ns), share->holder,
				share->interrupt));
}

void writer_label_samples(struct writer *writer, const struct step_row *step)
{
	put_row(writer, PUT_LABELS, NO_TEXTS,
		NUMBERS(step->number, step->start_ns, step->end_ns, writer->last_step_id));
	if (g_hash_table_size(writer->gauges))
		put_row(writer, PUT_READING_LABELS, NO_TEXTS,
			NUMBERS(step->number, step->start_ns, step->end_ns, writer->last_step_id,
				step->site));
}

void writer_unlabel_samples(struct writer *writer)
{
	execute(writer, "UPDATE samples SET step = NULL WHERE step NOT NULL");
	execute(writer, "UPDATE readings SET step = NULL WHERE step NOT NULL");
}

void writer_input(struct writer *writer, const struct input_row *input)
{
	put_row(writer, PUT_INPUT, NO_TEXTS,
		NUMBERS(input->time_ns, input->thread, input->blocked_ns, input->waits,
			input->bytes, input->feeder, input->from_parent));
}

void writer_fragment(struct writer *writer, const struct fragment_row *fragment)
{
	int64_t id = put_row(writer, PUT_FRAGMENT, TEXTS(fragment->name),
			     NUMBERS(fragment->step, fragment->stage, fragment->microbatch,
				     fragment->thread, fragment->begin_ns, fragment->end_ns));

	put_row(writer, PUT_FRAGMENT_LABELS, NO_TEXTS,
		NUMBERS(id, fragment->thread, fragment->begin_ns, fragment->end_ns));
}

void writer_reading(struct writer *writer, const struct reading_row *reading)
{
	char *key =
		g_strdup_printf("%zu %s%s", strlen(reading->name), reading->name, reading->label);
	uint32_t gauge = put_once(writer, writer->gauges, key, PUT_GAUGE,
				  TEXTS(reading->name, reading->label), NULL, 0);

	put_row(writer, PUT_READING, NO_TEXTS,
		NUMBERS(reading->time_ns, reading->thread, gauge, reading->value, reading->step));
}

void writer_window(struct writer *writer, int64_t number, const struct share_row *share)
{
	put_row(writer, PUT_WINDOW, NO_TEXTS,
		NUMBERS(number, share->thread, share->cpu, PARTS(share->part_ns), share->holder));
}

void writer_count(struct writer *writer, int64_t time_ns, enum counter counter, int64_t value)
{
	if (value)
		put_row(writer, PUT_COUNT, TEXTS(counter_names[counter]), NUMBERS(time_ns, value));
}

void writer_cpu_time(struct writer *writer, int64_t time_ns, int cpu, const int64_t *part_ns)
{
	if (sum_of_parts(part_ns))
		put_row(writer, PUT_CPU_TIME, NO_TEXTS, NUMBERS(time_ns, cpu, PARTS(part_ns)));
}

uint32_t writer_copy_stack(struct writer *writer, struct writer *from, uint32_t stack)
{
	sqlite3_stmt *path = from->statements[GET_STACK];
	uint32_t id = 0;

	sqlite3_bind_int64(path, 1, stack);
	while (sqlite3_step(path) == SQLITE_ROW) {
		struct frame frame = { sqlite3_column_int(path, 0), sqlite3_column_int(path, 1),
				       (const char *)sqlite3_column_text(path, 2),
				       (const char *)sqlite3_column_text(path, 3),
				       .source = (const char *)sqlite3_column_text(path, 4) };

		id = callee_stack(writer, id, &frame);
	}
	sqlite3_reset(path);
	return id;
}

void writer_prune(struct writer *writer, const struct run *run)
{
	char *sql = sqlite3_mprintf("UPDATE run SET start_ns = %lld, started_unix_ns = %lld; %s",
				    (long long)run->start_ns, (long long)run->started_unix_ns,
				    recording_pruning);

	execute(writer, sql);
	sqlite3_free(sql);
	forget_names(writer);
	g_hash_table_remove_all(writer->stacks);
}
