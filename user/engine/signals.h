/* INT, TERM and HUP. The first ends the run in good order; a second exits at once. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

/* Signals that were sent to us alone are passed on to `child`, unless that is 0. */
void signals_catch(pid_t child);

/* Has a second signal, or a fatal one such as QUIT, call `last_act` from its handler. */
void signals_before_exit(void (*last_act)(void));

/* Becomes readable at the first signal, and stays so. */
int signals_fd(void);

/* The number of the first signal, or 0. */
int signals_came(void);

/* Ends the run as a first signal would, but leaves a command alone. */
void signals_stop(void);

/* In a fork of ours, which leaves it to us to pass signals on. */
void signals_forget_child(void);
