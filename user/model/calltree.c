#include "model/calltree.h"

struct indexed {
	int64_t key;
	uint32_t index;
};

struct loader {
	struct job *job;
	struct calltree *tree;
	GHashTable *frames_by_text;
	GHashTable *frames_by_id;
	GHashTable *children;
};

static uint32_t index_in(GHashTable *table, int64_t key)
{
	const struct indexed *entry = keyed_find(table, key);

	return entry ? entry->index : 0;
}

static void set_index(GHashTable *table, int64_t key, uint32_t index)
{
	((struct indexed *)keyed_get(table, key, sizeof(struct indexed)))->index = index;
}

static void read_frames(struct loader *loader, uint32_t host)
{
	rows_each(frame, row, loader->job->readers[host], .texts = loader->job->texts) {
		struct frame frame = row->frame;
		char *text = g_strdup_printf("%d %d %p %p %p", frame.kind, frame.line, frame.name,
					     frame.module, frame.source);
		uint32_t index =
			GPOINTER_TO_UINT(g_hash_table_lookup(loader->frames_by_text, text));

		if (!index) {
			index = loader->tree->frames->len;
			g_array_append_val(loader->tree->frames, frame);
		}
		g_hash_table_insert(loader->frames_by_text, text, GUINT_TO_POINTER(index));
		set_index(loader->frames_by_id, key_pair(host, row->id), index);
	}
}

static void read_stacks(struct loader *loader, uint32_t host)
{
	struct calltree *tree = loader->tree;

	rows_each(stack, row, loader->job->readers[host]) {
		struct node node = { .parent = calltree_node(tree, host, row->parent),
				     .frame = index_in(loader->frames_by_id,
						       key_pair(host, row->frame)) };
		uint32_t index = index_in(loader->children, key_pair(node.parent, node.frame));

		if (!node.frame || (row->parent && !node.parent))
			reader_reject(loader->job->readers[host],
				      "a stack refers to one that is missing");
		if (!index) {
			index = tree->nodes->len;
			g_array_append_val(tree->nodes, node);
			set_index(loader->children, key_pair(node.parent, node.frame), index);
		}
		set_index(tree->nodes_by_stack, key_pair(host, row->id), index);
	}
}

static void calltree_destroy(struct calltree *tree)
{
	g_array_unref(tree->frames);
	g_array_unref(tree->nodes);
	g_hash_table_unref(tree->nodes_by_stack);
	g_free(tree);
}

const struct calltree *job_calltree(struct job *job)
{
	if (job->calltree)
		return job->calltree;
	struct calltree *tree = job->calltree = g_new(struct calltree, 1);
	struct frame root = { FRAME_NOTE, .name = "all", .module = "", .source = "" };
	g_autoptr(GHashTable) by_text =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) by_id = keyed_table(g_free);
	g_autoptr(GHashTable) children = keyed_table(g_free);
	struct loader loader = { job, tree, by_text, by_id, children };

	job->destroy_calltree = calltree_destroy;
	*tree = (struct calltree){ array_of(struct frame), array_of(struct node),
				   keyed_table(g_free) };
	g_array_append_val(tree->frames, root);
	g_array_set_size(tree->nodes, 1);
	for (uint32_t host = 0; host < job->hosts; host++) {
		read_frames(&loader, host);
		read_stacks(&loader, host);
	}
	return tree;
}

uint32_t calltree_node(const struct calltree *tree, uint32_t host, uint32_t stack)
{
	return index_in(tree->nodes_by_stack, key_pair(host, stack));
}
