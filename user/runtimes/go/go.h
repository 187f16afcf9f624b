/* Go programs, which keep a table of names and frame sizes even when they are stripped. */
#pragma once

#include "runtimes/runtime.h"

/* The tables of its reader are a struct go_table. */
extern const struct runtime go_runtime;
