/* JavaScript in Node, whose V8 keeps frame pointers and describes its objects in `v8dbg_` symbols.
 */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime v8_runtime;
