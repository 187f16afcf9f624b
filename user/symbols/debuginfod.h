/* Debug files from the servers that the user named in DEBUGINFOD_URLS. */
#pragma once

#include "base/base.h"

/* A descriptor of the file in libdebuginfod's cache, or -1. `path` is only for warnings. */
int debuginfod_fetch(GBytes *build_id, const char *path);
