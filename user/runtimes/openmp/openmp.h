/* Tells an OpenMP master that waits for its team from one that works alone. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime openmp_runtime;
