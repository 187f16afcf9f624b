/* What launchers such as mpirun, srun and torchrun tell the processes that they start. */
#pragma once

#include "base/base.h"

/* The process's rank in decimal, interned; or NULL. A rank's children seem to have its rank. */
const char *rank_of(uint32_t pid);

/* The nearest ancestor that is no rank, nor a rank's wrapper; or the process itself. Never 0. */
uint32_t launcher_of(uint32_t pid);
