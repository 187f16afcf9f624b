/* The source that needs no privilege: perf events on the target's own threads, which inherit them.
 */
#pragma once

#include "sources/source.h"

extern const struct event_source perf_source;
