/* Java and the other languages of the HotSpot JVM, from what it says of its own structures. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;
