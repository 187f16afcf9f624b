/* A JSON array that is written item by item, since all of it might not fit in memory. */
#pragma once

#include <jansson.h>

#include "base/base.h"

struct json_list {
	FILE *out;
	bool started;
};

/* Takes over the item. The caller writes the brackets. */
static inline void json_list_put(struct json_list *list, json_t *item)
{
	fputs(list->started ? ",\n" : "\n", list->out);
	list->started = true;
	json_dumpf(item, list->out, JSON_COMPACT | JSON_ENCODE_ANY);
	json_decref(item);
}
