#include "model/profile.h"
#include "model/scan.h"

#include "base/text.h"
#include "model/timeline.h"

struct builder {
	struct profile *profile;
	unsigned splits;
	GHashTable *rows;	 /* a set of struct profile_row */
	struct rows **fragments; /* for each host */
};

static guint hash_row(const void *pointer)
{
	const struct profile_row *row = pointer;
	uint64_t mixed = (uint64_t)key_pair(row->node, row->core) * 0x9e3779b97f4a7c15 +
			 (uint64_t)(row->step + row->time_ns) * 0xc2b2ae3d27d4eb4f +
			 (uint64_t)(row->thread ? row->thread->index : 0) * 0xff51afd7ed558ccd;

	return (mixed >> 32) + row->state + (row->fragment ? g_str_hash(row->fragment) : 0);
}

static int compare_rows(const void *first, const void *second)
{
	const struct profile_row *a = first, *b = second;

	if (a->thread != b->thread)
		return COMPARE(a->thread->index, b->thread->index);
	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	if (a->step != b->step)
		return COMPARE(a->step, b->step);
	if (a->fragment != b->fragment)
		return g_strcmp0(a->fragment, b->fragment);
	if (a->core != b->core)
		return COMPARE(a->core, b->core);
	if (a->spins != b->spins)
		return COMPARE(a->spins, b->spins);
	return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->state, b->state);
}

static gboolean rows_are_equal(const void *a, const void *b)
{
	return compare_rows(a, b) == 0;
}

static const char *fragment_frame(struct builder *builder, const struct sample *sample)
{
	struct rows *rows = builder->fragments[sample->thread->host];
	GStringChunk *texts = builder->profile->job->texts;

	rows_seek(rows, sample->row.fragment, sample->row.fragment + 1);
	const struct fragment_row *row =
		sample->row.fragment > 0 ? rows_next(fragment, rows) : NULL;

	if (!row)
		return "[fragment:none]";
	g_autofree char *frame = g_strdup_printf("[fragment:%s:%d]", row->name, row->stage);

	return g_string_chunk_insert_const(texts, frame);
}

static void add_sample(void *context, const struct sample *sample)
{
	struct builder *builder = context;
	struct profile_row key = { .thread = builder->splits & BY_THREAD ? sample->thread : NULL,
				   .step = builder->splits & BY_STEP ? sample->row.step : 0,
				   .node = sample->node,
				   .core = builder->splits & BY_CPU ? sample->core : 0,
				   .state = sample->row.state };

	if (!sample_is_shown(builder->profile->job, sample))
		return;
	if (builder->splits & BY_TIME)
		key.time_ns = sample->row.time_ns;
	if (builder->splits & BY_STATE)
		key.spins = sample_spins(&sample->row);
	if (builder->splits & BY_FRAGMENT)
		key.fragment = fragment_frame(builder, sample);
	struct profile_row *row = g_hash_table_lookup(builder->rows, &key);

	if (!row) {
		row = g_memdup2(&key, sizeof(key));
		g_hash_table_add(builder->rows, row);
	}
	row->count += sample->row.weight;
	builder->profile->total += sample->row.weight;
}

struct profile *profile_create(struct job *job, const struct selection *selection, unsigned splits)
{
	struct profile *profile = g_new(struct profile, 1);
	g_autoptr(GHashTable) rows = g_hash_table_new_full(hash_row, rows_are_equal, g_free, NULL);
	g_autofree struct rows **fragments = g_new(struct rows *, job->hosts);

	*profile = (struct profile){ job, job_calltree(job), .rows = array_of(struct profile_row) };
	for (uint32_t host = 0; host < job->hosts; host++)
		fragments[host] =
			rows_open(job->readers[host], TABLE_fragment, &(struct rows_options){ 0 });
	(splits & (BY_STEP | BY_FRAGMENT | BY_TIME) ? samples_scan : sums_scan)(
		job, selection, INT64_MAX, add_sample,
		&(struct builder){ profile, splits, rows, fragments });
	for (uint32_t host = 0; host < job->hosts; host++)
		rows_close(fragments[host]);
	table_each(struct profile_row, row, rows)
		g_array_append_vals(profile->rows, row, 1);
	g_array_sort(profile->rows, compare_rows);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	g_array_unref(profile->rows);
	g_free(profile);
}

static void add_note(const struct profile *profile, GArray *frames, char *text)
{
	struct frame note = { FRAME_NOTE, .module = "", .source = "",
			      .name = g_string_chunk_insert_const(profile->job->texts, text) };

	g_array_append_val(frames, note);
	g_free(text);
}

static const char *state_frame(const struct profile_row *row)
{
	if (row->state == THREAD_ON_CPU)
		return row->spins ? "[spinning]" : "[useful]";
	return row->state == THREAD_BLOCKED ? "[blocked]" : "[runnable]";
}

/* Leaf first, like the rest while it is being built. */
static void add_roots(const struct profile *profile, const struct profile_row *row, unsigned roots,
		      GArray *frames)
{
	if (roots & BY_STATE)
		add_note(profile, frames, g_strdup(state_frame(row)));
	if (roots & BY_FRAGMENT)
		add_note(profile, frames, g_strdup(row->fragment));
	if (roots & BY_STEP)
		add_note(profile, frames,
			 row->step == NO_STEP ? g_strdup("[step:none]")
					      : g_strdup_printf("[step:%" PRId64 "]", row->step));
	if (roots & BY_CPU)
		add_note(profile, frames, g_strdup_printf("[cpu:%u]", core_cpu(row->core)));
	if (roots & BY_THREAD)
		add_note(profile, frames, g_strdup_printf("[tid:%u]", row->thread->row.tid));
	if (roots & (BY_CPU | BY_THREAD) && profile->job->hosts > 1) {
		uint32_t host = roots & BY_CPU ? core_host(row->core) : row->thread->host;

		add_note(profile, frames,
			 g_strdup_printf("[host:%s]", job_run(profile->job, host)->host));
	}
}

void profile_frames(const struct profile *profile, const struct profile_row *row, unsigned roots,
		    GArray *frames)
{
	const struct calltree *tree = profile->tree;
	uint32_t node = row->node;

	g_array_set_size(frames, 0);
	if (row->state != THREAD_ON_CPU)
		add_note(profile, frames, g_strdup(state_frame(row)));
	for (; frame_is_code(calltree_frame(tree, node)); node = calltree_parent(tree, node))
		g_array_append_vals(frames, calltree_frame(tree, node), 1);
	add_roots(profile, row, roots, frames);
	for (; node != ROOT_NODE; node = calltree_parent(tree, node))
		g_array_append_vals(frames, calltree_frame(tree, node), 1);

	struct frame *all = (struct frame *)(void *)frames->data;

	for (guint i = 0; i < frames->len / 2; i++) {
		struct frame swapped = all[i];

		all[i] = all[frames->len - 1 - i];
		all[frames->len - 1 - i] = swapped;
	}
}

const char *profile_main_program(const struct profile *profile)
{
	const struct calltree *tree = profile->tree;
	const char *program = "";
	int64_t most = 0;

	array_each(struct profile_row, row, profile->rows) {
		if (row->count <= most)
			continue;
		for (uint32_t node = row->node; node; node = calltree_parent(tree, node)) {
			const char *path = calltree_frame(tree, node)->module;

			if (*path == '/' && !path_is_library(path)) {
				program = path;
				most = row->count;
			}
		}
	}
	return program;
}
