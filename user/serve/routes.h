/* What each path answers. A route has its connection's thread to itself, so it may wait. */
#pragma once

#include "output/metrics.h"
#include "serve/source.h"

struct query {
	struct selection selection;
	unsigned roots;
	const char *seconds; /* as given, or NULL */
};

struct service {
	struct source *source;

	/* Reads one query parameter. Fails with a usage error. */
	bool (*take_parameter)(struct query *query, const char *name, const char *value,
			       GError **error);

	/* Fills in what a live run has counted. NULL for recordings. */
	void (*count)(void *context, struct running_totals *totals);
	void *context;
};

struct route {
	const char *path;
	const char *content_type;
	bool (*answer)(const struct route *route, const struct service *service,
		       const struct query *query, FILE *out, GError **error);
	const struct format *format;
	bool takes_seconds;
};

/* Fails with a list of what there is. */
bool route_find(const char *path, struct route *route, GError **error);
