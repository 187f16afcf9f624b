/* A folder for files that must not outlive us. */
#pragma once

#include "base/base.h"

/* Made at the first call, which also removes those that killed runs left. NULL on failure. */
const char *scratch_folder(GError **error);

/* Safe in a signal handler. */
void scratch_remove(void);

/* So that a process of the user who called sudo can read a recording there as it grows. */
void scratch_give_to_invoker(void);
