#include "report/tallies.h"

void tallies_flush(struct tallies *tallies)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tallies->recent); i++) {
		if (tallies->recent[i].count)
			g_array_append_vals(tallies->list, &tallies->recent[i], 1);
		tallies->recent[i].count = 0;
	}
}

void merge_tallies(GArray *list)
{
	struct ranked *all = (void *)list->data;
	guint kept = 0;

	sort_ranked(all, list->len);
	for (guint i = 0; i < list->len; i++) {
		if (kept && all[kept - 1].number == all[i].number)
			all[kept - 1].count += all[i].count;
		else
			all[kept++] = all[i];
	}
	g_array_set_size(list, kept);
}
