#include "engine/source_table.h"

#include "sources/bpf/source.h"
#include "sources/perf/source.h"

const struct event_source *const source_table[] = {
	&bpf_source,
	&perf_source,
	NULL,
};
