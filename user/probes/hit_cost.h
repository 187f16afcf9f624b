/* Times a probe's hit on this machine. It differs twentyfold among processors and hypervisors. */
#pragma once

#include "probes/links.h"
#include "probes/place.h"
#include "sources/bpf/probe_program.h"

/* On code of our own. 0 if that cannot be probed. */
int64_t measure_hit_ns(const struct probe_program *program, struct links *links,
		       enum probe_way way);
