/* The functions of parallel runtimes that we probe without being asked. */
#pragma once

#include "probes/runtime_call.h"

/* Whether the symbol, with or without a version, is one of them. */
bool find_runtime_call(const char *symbol, struct runtime_call *call);
