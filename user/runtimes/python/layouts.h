/* Where each version of CPython keeps what BPF reads. */
#pragma once

#include "base/base.h"
#include "python_records.h"

/* So much of the start of _PyRuntime covers all that we take from its _Py_DebugOffsets. */
#define DEBUG_OFFSET_WORDS 96

/* False for a build that we cannot walk. `runtime` is as the file has it. */
bool python_layout_of(uint32_t minor_version, const uint64_t runtime[DEBUG_OFFSET_WORDS],
		      struct python_layout *layout);
