/* The table of language runtimes. */
#pragma once

#include "runtimes/runtime.h"

/* Of two that know the same code, the first is heard. Ends with NULL. */
extern const struct runtime *const runtime_table[];
