/* The SQL that makes and prunes a recording. docs/recording.md describes its views for users. */
#pragma once

#include "recording/tables.h"

/* Both are for the caller to free. The second has a parameter for each column, in their order. */
char *schema_creation(void);
char *schema_insertion(const struct table *table);

/* Deletes what lies before the run's start, and what only that refers to. */
extern const char schema_pruning[];
