/* The SQL that makes and prunes a recording. docs/recording.md describes its views for users. */
#pragma once

#include "recording/tables.h"

/* All three are for the caller to free. */
char *schema_creation(void);

/* It has a parameter for each column of each row, in their order. */
char *schema_insertion(const struct table *table, int rows);

/* Deletes what lies before the run's start, and what only that refers to. */
char *schema_pruning(void);
