/*
 * The tables of a recording, as data: which member of which row each column holds, and what a
 * reader lets through. The schema, the writer's statements and the cursors all follow from it.
 * Only this folder uses it.
 */
#pragma once

#include "recording/rows.h"

/* Of the member. */
enum column_type {
	COLUMN_BOOL,
	COLUMN_INT32,
	COLUMN_UINT32,
	COLUMN_INT64,
	COLUMN_TEXT,
};

struct column {
	const char *name;
	size_t offset;
	int64_t least, most; /* a reader brings a number within these */
	int64_t none;	     /* what NULL stands for */
	enum column_type type;
	bool packed; /* a text of our own making, which the table's cursor leaves out */
	bool nullable;

	/* For an enum: the texts that are stored in place of numbers, its count, and a default. */
	const char *const *names;
	int choices;
	int unknown;
};

struct table {
	const char *name;
	size_t row_bytes;
	const struct column *columns;
	const char *key;       /* columns by which the rows are unique and in order, or NULL */
	const char *conflict;  /* what becomes of a row whose key is taken; else that is an error */
	const char *pruned_by; /* a time; a row goes once that is before the run's start */
	int column_count;
	bool adds_parts; /* such a row also adds its parts of time to those that are there */
	bool optional;	 /* a recording without this table just has no such rows */
};

extern const struct table tables[TABLE_COUNT];

static inline int64_t column_number(const struct column *column, const void *row)
{
	const void *member = (const char *)row + column->offset;

	switch (column->type) {
	case COLUMN_BOOL:
		return *(const bool *)member;
	case COLUMN_INT32:
		return *(const int32_t *)member;
	case COLUMN_UINT32:
		return *(const uint32_t *)member;
	default:
		return *(const int64_t *)member;
	}
}

/* Brings it within the column's bounds. */
static inline void column_set_number(const struct column *column, void *row, int64_t number)
{
	void *member = (char *)row + column->offset;

	if (!column->choices)
		number = CLAMP(number, column->least, column->most);
	else if (number < 0 || number >= column->choices)
		number = column->unknown;
	if (column->type == COLUMN_INT64)
		*(int64_t *)member = number;
	else if (column->type == COLUMN_BOOL)
		*(bool *)member = number;
	else
		*(uint32_t *)member = number;
}
