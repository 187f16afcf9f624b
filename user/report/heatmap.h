/* Makes a heat map of a job. */
#pragma once

#include "report/heat.h"

/* It has the steps of the diagnosis, and all their workers whatever --tid and --cpu say. */
struct heatmap *heatmap_create(struct job *job, const struct selection *selection,
			       const struct diagnosis *diagnosis);
void heatmap_destroy(struct heatmap *map);

/* From the `who` of each lane of this kind to its index plus one. The caller frees it. */
GHashTable *heatmap_index_lanes(const struct heatmap *map, enum kind kind);

typedef struct heatmap heatmap_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heatmap_t, heatmap_destroy)
