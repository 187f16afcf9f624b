/* Runtimes that need no help to be unwound or named. All we know of them is where they wait. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime mpi_runtime;
extern const struct runtime accelerator_runtime;
extern const struct runtime thread_pool_runtime;

/* It has the general rules, so it goes after the others. */
extern const struct runtime system_runtime;
