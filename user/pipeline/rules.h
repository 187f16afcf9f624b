/* Schedule rules: each lists fragments of one stage in the order in which they must run. */
#pragma once

#include "pipeline/pipeline.h"

/* Several times what the longest step's fragments take when written out. */
#define MAX_RULES_BYTES MIB

struct order_rule {
	char *source;	   /* "FILE:LINE", or "--policy NAME" */
	int line;	   /* 0 for a policy's */
	GPtrArray *labels; /* of char *; two or more */
};

/* A list of struct order_rule. The calls below add to it; their errors begin with the source. */
GPtrArray *rules_create(void);

/* Takes `labels`. */
void rules_add(GPtrArray *rules, const char *source, int line, GPtrArray *labels);

/* Takes any bytes at all. `path` is only for messages. */
bool rules_parse(GPtrArray *rules, const char *path, const char *bytes, size_t length,
		 GError **error);
bool rules_read(GPtrArray *rules, const char *path, GError **error);
