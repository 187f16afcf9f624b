#include "steps/fragments.h"

struct open_fragment {
	int64_t thread;
	int64_t step;
	struct annotation_record begin;
};

struct fragments {
	struct sink *sink;
	GHashTable *open; /* of struct open_fragment */
};

struct fragments *fragments_create(struct sink *sink)
{
	struct fragments *fragments = g_new(struct fragments, 1);

	*fragments = (struct fragments){ sink, keyed_table(g_free) };
	return fragments;
}

void fragments_destroy(struct fragments *fragments)
{
	g_hash_table_unref(fragments->open);
	g_free(fragments);
}

void fragments_begin(struct fragments *fragments, const struct annotation_record *begin,
		     int64_t step)
{
	struct open_fragment *open = keyed_get(fragments->open, begin->who.serial, sizeof(*open));

	fragments->sink->fragment_marks_skipped += open->begin.kind == MARK_FRAGMENT_BEGIN;
	open->step = step;
	open->begin = *begin;
}

void fragments_end(struct fragments *fragments, const struct annotation_record *end)
{
	const struct open_fragment *open = keyed_find(fragments->open, end->who.serial);

	if (!open) {
		fragments->sink->fragment_marks_skipped++;
		return;
	}
	const struct annotation_record *begin = &open->begin;
	struct fragment_row row = { .step = open->step,
				    .name = begin->name,
				    .stage = begin->stage,
				    .microbatch = begin->microbatch,
				    .thread = begin->who.serial,
				    .begin_ns = (int64_t)begin->header.time_ns,
				    .end_ns = (int64_t)end->header.time_ns };

	/* Across a gap in the probes, this may be the end of some later fragment. */
	if (begin->generation == end->generation)
		writer_fragment(fragments->sink->writer, &row);
	else
		fragments->sink->fragment_marks_skipped += 2;
	keyed_remove(fragments->open, end->who.serial);
}

void fragments_end_thread(struct fragments *fragments, uint32_t thread)
{
	fragments->sink->fragment_marks_skipped += keyed_find(fragments->open, thread) != NULL;
	keyed_remove(fragments->open, thread);
}
