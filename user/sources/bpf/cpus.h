/* Keeps timers and a side band on every online CPU, as CPUs go and come. */
#pragma once

#include "sources/bpf/dealer.h"
#include "sources/sideband.h"

struct cpus;

/* The side bands' descriptors are added to `epoll_fd`. A timer fires at least once a `cycle_ns`. */
struct cpus *cpus_create(struct programs *programs, struct dealer *dealer,
			 struct sideband *sideband, int epoll_fd, int64_t cycle_ns);
void cpus_destroy(struct cpus *cpus);

/* Cheap to call often. Fails if an online CPU could not be set up; the next call tries again. */
bool cpus_refresh(struct cpus *cpus, GError **error);
