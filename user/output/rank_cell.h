/* A table's column of ranks, which is left out where there are none. */
#pragma once

#include "base/text.h"
#include "diagnosis/diagnosis.h"

static inline struct short_text rank_cell(const struct place *place)
{
	struct short_text cell = { "" };

	if (place->rank != NO_VALUE)
		g_snprintf(cell.s, sizeof(cell.s), "%" PRId64, place->rank);
	return cell;
}
