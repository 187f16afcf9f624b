#include "steps/gauges.h"

#include <string.h>

/* A program that puts a counter in its labels would make new gauges for ever. */
#define MAX_GAUGES 256

struct gauges {
	struct sink *sink;
	GHashTable *kept; /* the set of their names and labels */
};

struct gauges *gauges_create(struct sink *sink)
{
	struct gauges *gauges = g_new(struct gauges, 1);

	*gauges = (struct gauges){ sink,
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
	return gauges;
}

void gauges_destroy(struct gauges *gauges)
{
	g_hash_table_unref(gauges->kept);
	g_free(gauges);
}

void gauges_add(struct gauges *gauges, const struct annotation_record *reading, int64_t step)
{
	struct reading_row row = {
		reading->name,	     reading->label, (int64_t)reading->header.time_ns,
		reading->who.serial, reading->value, step
	};
	g_autofree char *key = g_strdup_printf("%zu %s%s", strlen(row.name), row.name, row.label);

	if (g_hash_table_size(gauges->kept) < MAX_GAUGES) {
		g_hash_table_add(gauges->kept, g_steal_pointer(&key));
	} else if (!g_hash_table_contains(gauges->kept, key)) {
		gauges->sink->readings_skipped++;
		return;
	}
	writer_reading(gauges->sink->writer, &row);
}
