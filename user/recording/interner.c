#include "recording/interner.h"

/*
 * What we remember of the rows written, so as not to write them again. Past these we forget, and
 * write some twice: readers merge equal stacks, so nothing is lost and memory stays bounded.
 */
#define MAX_KNOWN_STACKS (1 << 20)
#define MAX_KNOWN_FRAMES (1 << 18)

/*
 * A stack is known by a 64-bit hash of all its frames' ids. So a sample costs a look-up for each
 * row that it adds, rather than for each frame that it has.
 */
struct known_stack {
	int64_t hash;
	uint32_t id;
};

struct link {
	uint64_t hash; /* of the stack up to here */
	uint32_t frame;
};

struct interner {
	struct database *database;
	uint32_t memo_owner;
	uint32_t last_stack; /* the highest id; we give them, since the rows are written later */
	GHashTable *frames;  /* a frame's text -> its id */
	GHashTable *threads; /* a thread's name -> the id of its frame */
	GHashTable *stacks;
	GArray *path; /* of struct link, root first */
	struct frame truncated;
};

struct interner *interner_create(struct database *database)
{
	struct interner *interner = g_new(struct interner, 1);

	*interner = (struct interner){
		.database = database,
		.frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.threads = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.stacks = keyed_table(g_free),
		.path = g_array_new(false, false, sizeof(struct link)),
		.truncated = { FRAME_NOTE, .name = "[truncated]" },
	};
	interner_forget(interner);
	return interner;
}

void interner_destroy(struct interner *interner)
{
	g_hash_table_unref(interner->frames);
	g_hash_table_unref(interner->threads);
	g_hash_table_unref(interner->stacks);
	g_array_unref(interner->path);
	g_free(interner);
}

void interner_forget(struct interner *interner)
{
	static int last_owner;

	g_hash_table_remove_all(interner->frames);
	g_hash_table_remove_all(interner->threads);
	g_hash_table_remove_all(interner->stacks);
	interner->last_stack = database_ask(interner->database, "SELECT max(id) FROM stacks");
	interner->memo_owner = g_atomic_int_add(&last_owner, 1) + 1;
}

static uint32_t frame_id(struct interner *interner, struct frame *frame)
{
	if (frame->memo_owner == interner->memo_owner)
		return frame->memo_id;
	frame->memo_owner = interner->memo_owner;
	if (frame->may_get_name)
		return frame->memo_id = database_put(interner->database, TABLE_frame,
						     &(struct frame_row){ .frame = *frame });
	char *key = g_strdup_printf("%d %d %s\n%s\n%s", frame->kind, frame->line, frame->name,
				    frame->module ? frame->module : "",
				    frame->source ? frame->source : "");

	frame->memo_id = database_put_once(interner->database, interner->frames, key, TABLE_frame,
					   &(struct frame_row){ .frame = *frame });
	return frame->memo_id;
}

void interner_rename(struct interner *interner, const struct frame *frame, const struct frame *as)
{
	if (frame->may_get_name && frame->memo_owner == interner->memo_owner)
		database_put(interner->database, TABLE_frame,
			     &(struct frame_row){ .id = frame->memo_id, .frame = *as });
}

static uint32_t thread_frame_id(struct interner *interner, const char *name)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(interner->threads, name));

	if (!id) {
		id = frame_id(interner, &(struct frame){ FRAME_THREAD, .name = name });
		g_hash_table_insert(interner->threads, g_strdup(name), GUINT_TO_POINTER(id));
	}
	return id;
}

static uint64_t hash_with(uint64_t hash, uint32_t frame)
{
	hash = (hash + frame + 1) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ hash >> 32) * UINT64_C(0xc2b2ae3d27d4eb4f);
	return hash ^ hash >> 29;
}

/* Writes the rows that the path lacks, beyond the longest start of it that is known. */
static uint32_t put_path(struct interner *interner)
{
	struct link *links = (struct link *)(void *)interner->path->data;
	size_t count = interner->path->len, known_count = count;
	struct known_stack *known = NULL;

	for (size_t i = 0; i < count; i++)
		links[i].hash = hash_with(i ? links[i - 1].hash : 0, links[i].frame);
	while (known_count &&
	       !(known = keyed_find(interner->stacks, (int64_t)links[known_count - 1].hash)))
		known_count--;
	uint32_t id = known ? known->id : 0;

	for (size_t i = known_count; i < count; i++) {
		known = keyed_get(interner->stacks, (int64_t)links[i].hash, sizeof(*known));
		known->id = ++interner->last_stack;
		database_queue(interner->database, TABLE_stack,
			       &(struct stack_row){
				       .id = known->id, .parent = id, .frame = links[i].frame });
		id = known->id;
	}
	return id;
}

uint32_t interner_stack(struct interner *interner, const char *thread_name,
			struct frame *const *frames, size_t count, bool whole)
{
	if (g_hash_table_size(interner->frames) > MAX_KNOWN_FRAMES)
		interner_forget(interner);
	if (g_hash_table_size(interner->stacks) > MAX_KNOWN_STACKS)
		g_hash_table_remove_all(interner->stacks);
	struct link *link = (void *)g_array_set_size(interner->path, 1 + !whole + count)->data;

	link++->frame = thread_frame_id(interner, thread_name);
	if (!whole)
		link++->frame = frame_id(interner, &interner->truncated);
	for (size_t i = 0; i < count; i++)
		link++->frame = frame_id(interner, frames[i]);
	return put_path(interner);
}

uint32_t interner_copy_stack(struct interner *interner, struct database *from, uint32_t stack)
{
	sqlite3_stmt *rows = database_bind(from, GET_STACK, NUMBERS(stack));

	g_array_set_size(interner->path, 0);
	while (rows && sqlite3_step(rows) == SQLITE_ROW) {
		struct frame frame = { sqlite3_column_int(rows, 0), sqlite3_column_int(rows, 1),
				       (const char *)sqlite3_column_text(rows, 2),
				       (const char *)sqlite3_column_text(rows, 3),
				       .source = (const char *)sqlite3_column_text(rows, 4) };
		struct link link = { .frame = frame_id(interner, &frame) };

		g_array_append_val(interner->path, link);
	}
	sqlite3_reset(rows);
	return put_path(interner);
}
