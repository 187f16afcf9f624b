/* A place that the user has asked us to probe, and the search for it. */
#pragma once

#include "base/base.h"
#include "records.h"

#define MAX_NEAR_MATCHES 4

struct wanted {
	const char *option; /* for messages */
	char *text;	    /* as typed */
	enum mark_kind kind;
	char *file;	/* or NULL for any */
	char *provider; /* of a USDT probe; NULL for a function */
	char *name;
	bool file_seen;
	bool found;
	struct near_match {
		char *name;
		size_t distance;
	} near[MAX_NEAR_MATCHES];
};

/* `text` is `[FILE:]SYMBOL` or `usdt:PROVIDER:NAME`. */
struct wanted *wanted_parse(const char *option, const char *text, enum mark_kind kind,
			    GError **error);
void wanted_destroy(struct wanted *wanted);

/* Whether the file at this path is worth searching. */
bool wanted_in_file(struct wanted *wanted, const char *path);

/* Whether this is it. If not, it may be kept as a near match. */
bool wanted_is_symbol(struct wanted *wanted, const char *symbol);
bool wanted_is_usdt(struct wanted *wanted, const char *provider, const char *name);

/* Fails, offering the near matches, unless it has been found. */
bool wanted_check(const struct wanted *wanted, GError **error);
