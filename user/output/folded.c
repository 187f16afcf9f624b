#include <string.h>

#include "output/formats.h"
#include "output/labels.h"

void write_folded(FILE *out, const struct report *report)
{
	g_autoptr(profile_t) profile =
		profile_create(report->job, report->selection, report->roots);
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) frames = array_of(struct frame);
	g_autoptr(GString) line = g_string_new(NULL);

	/* Two stacks can be spelled alike, such as one function's in two builds of a library. */
	array_each(struct profile_row, row, profile->rows) {
		profile_frames(profile, row, report->roots, frames);
		append_folded(g_string_truncate(line, 0), frames);
		gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, line->str)) + row->count;

		g_hash_table_insert(counts, g_strdup(line->str), GSIZE_TO_POINTER(count));
	}
	g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);

	for (GList *item = lines; item && !ferror(out); item = item->next)
		fprintf(out, "%s %zu\n", (char *)item->data,
			GPOINTER_TO_SIZE(g_hash_table_lookup(counts, item->data)));
}
