/* Events from our BPF programs. */
#pragma once

#include "sources/capture.h"

extern const struct event_source bpf_source;

/* For those who have a part in BPF, as probes and Python do. NULL under any other source. */
struct programs *bpf_source_programs(const struct capture *capture);
