/*
 * A step's shares are one text in its row, since a row for each would cost more than the probes do.
 * It is JSON, so that plain SQL reads it: a list for each worker, in the order of their ids, of the
 * numbers that the run's `share_fields` names. Zeros at the end are left out, and `arrive_ns`
 * counts from the step's start. Only this folder uses it.
 */
#pragma once

#include "recording/tables.h"

/* The names of today's fields, with commas between them. The caller frees it. */
char *shares_fields(void);

/* The SQL for a view that gives them as rows again. */
void shares_add_view(GString *sql);

/* Appends the text. The shares must be in the order of their threads. */
void shares_pack(GString *text, int64_t start_ns, const struct share_row *shares, size_t count);

/* More fields than any release has; the rest are passed over. */
#define MAX_SHARE_FIELDS 64

struct unpacker {
	const struct column *columns[MAX_SHARE_FIELDS]; /* NULL for one that we do not know */
	const char *at;					/* or NULL, with no step at hand */
	int64_t step, start_ns;
	int64_t last_thread;
	bool damaged;
};

void unpacker_init(struct unpacker *unpacker, const char *fields);

/* The text, which may be NULL, must stay until its last share has been taken. */
void unpacker_begin(struct unpacker *unpacker, int64_t step, int64_t start_ns, const char *text);

/* False after the step's last share, or with `damaged` set. */
bool unpacker_next(struct unpacker *unpacker, struct share_row *share);
