#include "runtimes/jit/jit_map.h"

#include <errno.h>
#include <string.h>

/* Enough for a method with its signature or its file; a regular expression's name can be longer. */
#define MAX_LINE_BYTES KIB

/* A range with its node in the tree, or a frame with its slot in the table. */
#define ENTRY_BYTES ((size_t)128)

struct range {
	uint64_t start;
	uint64_t end;
	struct frame *frame;
	struct jit_tables *tables;
};

struct jit_map {
	GTree *ranges;	    /* as keys; none overlap */
	GHashTable *frames; /* by name */
};

static int compare_ends(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
	return COMPARE(((const struct range *)a)->end, ((const struct range *)b)->end);
}

struct jit_map *jit_map_create(void)
{
	struct jit_map *map = g_new(struct jit_map, 1);

	map->ranges = g_tree_new_full(compare_ends, NULL, g_free, NULL);
	map->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return map;
}

void jit_map_destroy(struct jit_map *map)
{
	g_tree_destroy(map->ranges);
	g_hash_table_destroy(map->frames);
	g_free(map);
}

static const struct range *first_ending_above(const struct jit_map *map, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(map->ranges, &(struct range){ .end = address });

	return node ? g_tree_node_key(node) : NULL;
}

static void insert(struct jit_map *map, struct range range)
{
	if (range.start < range.end)
		g_tree_insert(map->ranges, g_memdup2(&range, sizeof(range)), NULL);
}

static void overwrite(struct jit_map *map, struct range range)
{
	for (const struct range *at;
	     (at = first_ending_above(map, range.start)) && at->start < range.end;) {
		struct range old = *at;

		g_tree_remove(map->ranges, &old);
		insert(map, (struct range){ old.start, range.start, old.frame, old.tables });
		insert(map, (struct range){ range.end, old.end, old.frame, old.tables });
	}
	insert(map, range);
}

static struct frame *get_frame(struct jit_map *map, const char *name)
{
	struct frame *frame = g_hash_table_lookup(map->frames, name);

	if (!frame) {
		char *key = g_strdup(name);

		frame = g_new(struct frame, 1);
		*frame = (struct frame){ .kind = FRAME_JIT, .name = key };
		g_hash_table_insert(map->frames, key, frame);
	}
	return frame;
}

void jit_map_put(struct jit_map *map, uint64_t start, uint64_t bytes, const char *name,
		 struct jit_tables *tables)
{
	if (start < start + bytes && *name)
		overwrite(map,
			  (struct range){ start, start + bytes, get_frame(map, name), tables });
}

/* A size with a sign or with too many digits would give one name to nearly every address. */
static bool take_number(char **at, uint64_t *number)
{
	const char *digits = g_strchug(*at);

	errno = 0;
	*number = g_ascii_strtoull(digits, at, 16);
	return !errno && g_ascii_isxdigit(*digits) && g_ascii_isspace(**at);
}

static void add_line(struct jit_map *map, char *line)
{
	uint64_t start, bytes;

	if (take_number(&line, &start) && take_number(&line, &bytes))
		jit_map_put(map, start, bytes, g_strstrip(line), NULL);
}

size_t jit_map_add(struct jit_map *map, const char *text, size_t text_bytes)
{
	size_t at = 0;

	for (const char *end; (end = memchr(text + at, '\n', text_bytes - at));
	     at = end + 1 - text) {
		g_autofree char *line =
			g_strndup(text + at, MIN((size_t)(end - text) - at, MAX_LINE_BYTES));

		add_line(map, line);
	}
	return at;
}

struct frame *jit_map_find(const struct jit_map *map, uint64_t address)
{
	const struct range *range = first_ending_above(map, address);

	return range && range->start <= address ? range->frame : NULL;
}

struct jit_tables *jit_map_tables(const struct jit_map *map, uint64_t address)
{
	const struct range *range = first_ending_above(map, address);

	return range && range->start <= address ? range->tables : NULL;
}

size_t jit_map_bytes(const struct jit_map *map)
{
	return ENTRY_BYTES * (g_tree_nnodes(map->ranges) + g_hash_table_size(map->frames));
}
