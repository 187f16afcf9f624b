/* Names for generated code, from the perf map that its process writes as it runs. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime perf_map_runtime;
