/* Code from any JIT that tells of it: in a perf map, a jitdump file, or through GDB's interface. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime jit_runtime;

/*
 * For a runtime that names its own code. Whoever has it write a perf map expects that map's names,
 * so the last of the frames takes the map's, if that is of the same function.
 */
void spell_as_perf_map(const struct generated_code *code, GPtrArray *frames);
