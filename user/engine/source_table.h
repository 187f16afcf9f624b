/* The table of event sources. */
#pragma once

#include "sources/source.h"

/* The best first. Ends with NULL. */
extern const struct event_source *const source_table[];
