/* Julia's scheduler and collector. Its compiled code is named as any other JIT's. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime julia_runtime;
