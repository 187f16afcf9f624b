/*
 * Holds what would have gone to the terminal while the view has it. It is a temporary file and no
 * pipe, so that a writer never waits for us, nor dies when we have gone.
 */
#pragma once

#include "base/base.h"

/* A descriptor to write to, or -1. */
int spool_create(GError **error);

/* Forgets all but the last megabyte. */
void spool_trim(int spool_fd);

/* The last line that is not blank, without its colours, or NULL. The caller frees it. */
char *spool_last_line(int spool_fd);

/* Writes out the last megabyte, saying so if there was more. Safe in a signal handler. */
void spool_replay(int spool_fd, int out_fd);
