/* When, within one round, each CPU is sampled. */
#pragma once

#include "base/base.h"

/*
 * Shuffles `cpus`, then gives the CPU in place i a random instant in the i-th of `count` equal
 * slices of the round: `offsets_ns[i]`, from the round's start.
 */
void order_draw(GRand *random, int *cpus, int64_t *offsets_ns, int count, int64_t round_ns);
