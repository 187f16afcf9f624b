#include "pipeline/cuts.h"

/* A few fragments run before the first cprof_step(), as the program sets itself up. */
#define UNNUMBERED_ONE_IN 100

/* The newest cut of one step number. One numbered step may run the pipeline several times. */
struct open_cut {
	int64_t key;
	struct cut *cut;
};

static struct identity *identify(struct cuts *cuts, const struct fragment_row *row,
				 GStringChunk *texts)
{
	struct fragment fragment = { .name = row->name,
				     .stage = MAX(row->stage, -1),
				     .microbatch = MAX(row->microbatch, -1) };
	g_autofree char *label = fragment_label(fragment.name, fragment.stage, fragment.microbatch);
	struct identity *identity = g_hash_table_lookup(cuts->identities, label);

	if (identity)
		return identity;
	fragment.label = g_string_chunk_insert(texts, label);
	identity = g_new(struct identity, 1);
	*identity = (struct identity){ fragment,
				       .hash = (uint64_t)g_random_int() << 32 | g_random_int() };
	g_hash_table_insert(cuts->identities, (char *)fragment.label, identity);
	return identity;
}

static int by_time(const void *first, const void *second)
{
	const struct piece *a = first, *b = second;

	return a->begin_ns != b->begin_ns ? COMPARE(a->begin_ns, b->begin_ns)
					  : COMPARE(a->end_ns, b->end_ns);
}

static GArray *read_pieces(struct cuts *cuts, struct reader *reader, GStringChunk *texts)
{
	GArray *pieces = array_of(struct piece);

	rows_each(fragment, row, reader, .texts = texts) {
		struct piece piece = { .identity = identify(cuts, row, texts),
				       .step = row->step,
				       .begin_ns = row->begin_ns,
				       .end_ns = MAX(row->end_ns, row->begin_ns) };

		piece.identity->numbered |= piece.step != NO_STEP;
		g_array_append_val(pieces, piece);
		if (pieces->len > MAX_FRAGMENT_ROWS)
			break;
	}
	g_array_sort(pieces, by_time);
	cuts->truncated = pieces->len > MAX_FRAGMENT_ROWS;
	return pieces;
}

/* Numbers are of no use if only some stages' threads give them. */
static bool numbers_serve(const GArray *pieces)
{
	size_t numbered = 0, never_numbered = 0;

	array_each(struct piece, piece, pieces) {
		numbered += piece->step != NO_STEP;
		never_numbered += !piece->identity->numbered;
	}
	return never_numbered * UNNUMBERED_ONE_IN < numbered;
}

/*
 * The fragment that opens a step with no number. A recording may begin in mid-step, and cutting
 * only where its first fragment repeats would then join halves of two steps.
 */
static const struct identity *find_opener(const GArray *pieces)
{
	const struct identity *first = g_array_index(pieces, struct piece, 0).identity;
	const struct identity *opener = NULL;
	int64_t lowest = INT64_MAX;

	array_each(struct piece, piece, pieces) {
		const struct fragment *fragment = &piece->identity->fragment;
		int64_t place = key_pair(fragment->stage, fragment->microbatch);

		if (g_str_equal(fragment->name, BACKWARD_NAME))
			continue;
		if (place < lowest || (place == lowest && opener != first &&
				       g_str_equal(fragment->name, FORWARD_NAME))) {
			opener = piece->identity;
			lowest = place;
		}
	}
	return opener;
}

static struct cut *begin_cut(struct cuts *cuts, int64_t number, int64_t begin_ns)
{
	struct cut *cut = g_new(struct cut, 1);

	*cut = (struct cut){ number, .begin_ns = begin_ns, .pieces = array_of(struct piece) };
	g_ptr_array_add(cuts->all, cut);
	return cut;
}

static void destroy_cut(void *cut)
{
	g_array_unref(((struct cut *)cut)->pieces);
	g_free(cut);
}

struct cuts cuts_read(struct reader *reader, GStringChunk *texts)
{
	struct cuts cuts = { g_ptr_array_new_with_free_func(destroy_cut),
			     .identities =
				     g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free) };
	g_autoptr(GArray) pieces = read_pieces(&cuts, reader, texts);
	g_autoptr(GHashTable) open_cuts = keyed_table(g_free);
	g_autoptr(GHashTable) last_cuts = g_hash_table_new(NULL, NULL); /* by identity */
	bool numbered = numbers_serve(pieces);
	const struct identity *opener = numbered || !pieces->len ? NULL : find_opener(pieces);

	array_each(struct piece, piece, pieces) {
		if (numbered && piece->step == NO_STEP)
			continue;
		struct open_cut *open =
			keyed_get(open_cuts, numbered ? piece->step : NO_STEP, sizeof(*open));
		const struct cut *last = g_hash_table_lookup(last_cuts, piece->identity);

		if (!open->cut || piece->identity == opener ||
		    (last && last->begin_ns >= open->cut->begin_ns)) {
			struct cut *cut = begin_cut(&cuts, numbered ? piece->step : cuts.all->len,
						    piece->begin_ns);

			if (numbered && open->cut)
				open->cut->continuation = cut;
			open->cut = cut;
		}
		g_hash_table_insert(last_cuts, piece->identity, open->cut);
		g_array_append_val(open->cut->pieces, *piece);
		open->cut->shape ^= piece->identity->hash;
		open->cut->end_ns = MAX(open->cut->end_ns, piece->end_ns);
	}
	return cuts;
}

void cuts_clear(struct cuts *cuts)
{
	g_ptr_array_unref(cuts->all);
	g_hash_table_unref(cuts->identities);
}
