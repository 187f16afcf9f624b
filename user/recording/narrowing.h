/* What a narrowed reader's cursors give of each table; see reader_narrow(). Only for this folder.
 */
#pragma once

#include "recording/reader.h"
#include "recording/tables.h"

/* Tightens the bounds on the table's key, where they follow from the time. */
void narrow_keys(const struct reader *reader, const struct table *table, int64_t *from,
		 int64_t *until);

/* False if the row lies outside. One that lies across an end is cut down to its part within. */
bool narrow_row(const struct reader *reader, const struct table *table, void *row);
