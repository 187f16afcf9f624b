/* What the account says of a job as a whole. The texts are the diagnosis's own. */
#pragma once

#include "summary/analysis.h"

/* "the 4 workers' time", to follow a share and "of". */
const char *whose_time(struct diagnosis *diagnosis);

/* "30% went to waiting for locks and 5% to interrupts", of these shares for each enum loss. */
const char *largest_losses(struct diagnosis *diagnosis, const double *lost);

/* A sentence and a space where the target holds many programs; else "". */
const char *about_program(struct diagnosis *diagnosis);

/* No worker is ever near its limit, and they seem to wait for requests, as a server's do. */
bool has_time_to_spare(const struct analysis *analysis);

/* The target hardly runs, and waits for nothing but requests and timers. */
bool is_idle(const struct analysis *analysis);
