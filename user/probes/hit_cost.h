/* Times a probe's hit on this machine. It differs twentyfold among processors and hypervisors. */
#pragma once

#include "probes/place.h"
#include "sources/bpf/probe_program.h"

/* On code of our own. 0 if that cannot be probed; else the caller closes `link_fd`. */
int64_t measure_hit_ns(const struct probe_program *program, enum probe_way way, int *link_fd);
