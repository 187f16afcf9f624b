#include "runtimes/frame_pool.h"

#include <string.h>

#define MAX_BYTES (32 * MIB)

struct frame_pool {
	GHashTable *frames; /* a set */
	GStringChunk *texts;
	size_t bytes;
};

static guint frame_hash(const void *frame)
{
	return g_str_hash(((const struct frame *)frame)->name);
}

static gboolean frames_are_equal(const void *first, const void *second)
{
	const struct frame *a = first, *b = second;

	return a->kind == b->kind && g_str_equal(a->name, b->name) &&
	       !g_strcmp0(a->source, b->source) && !g_strcmp0(a->module, b->module);
}

struct frame_pool *frame_pool_create(void)
{
	struct frame_pool *pool = g_new(struct frame_pool, 1);

	*pool = (struct frame_pool){
		.frames = g_hash_table_new_full(frame_hash, frames_are_equal, g_free, NULL),
		.texts = g_string_chunk_new(4 * KIB),
	};
	return pool;
}

void frame_pool_destroy(struct frame_pool *pool)
{
	g_hash_table_unref(pool->frames);
	g_string_chunk_free(pool->texts);
	g_free(pool);
}

static const char *keep_text(struct frame_pool *pool, const char *text)
{
	pool->bytes += text ? strlen(text) : 0;
	return text ? g_string_chunk_insert_const(pool->texts, text) : NULL;
}

struct frame *frame_pool_get(struct frame_pool *pool, const struct frame *frame)
{
	struct frame *kept = g_hash_table_lookup(pool->frames, frame);

	if (kept)
		return kept;
	kept = g_new(struct frame, 1);
	*kept = (struct frame){ .kind = frame->kind,
				.name = keep_text(pool, frame->name),
				.module = keep_text(pool, frame->module),
				.source = keep_text(pool, frame->source) };
	pool->bytes += 2 * sizeof(*kept);
	g_hash_table_add(pool->frames, kept);
	return kept;
}

bool frame_pool_is_full(const struct frame_pool *pool)
{
	return pool->bytes > MAX_BYTES;
}
