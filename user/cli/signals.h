/* INT, TERM and HUP. The first ends the run in good order; a second exits at once. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

/* Signals that were sent to us alone are passed on to `child`, unless that is 0. */
void signals_catch(pid_t child);

/* Has a second signal call `last_act`, which must be safe in a handler, before it exits. */
void signals_before_exit(void (*last_act)(void));

/* Becomes readable at the first signal, and stays so. */
int signals_fd(void);
bool signals_came(void);

/* A folder for files that must not outlive us, made at the first call. NULL on failure. */
const char *scratch_folder(GError **error);
void scratch_remove(void);
