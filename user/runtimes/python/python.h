/* CPython. BPF walks its frames; this side finds the interpreters, and names and merges frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime python_runtime;
