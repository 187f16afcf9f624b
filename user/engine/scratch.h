/* A folder for files that must not outlive us. */
#pragma once

#include "base/base.h"

/* Made at the first call, which also removes those that killed runs left. NULL on failure. */
const char *scratch_folder(GError **error);

/* Safe in a signal handler. */
void scratch_remove(void);
