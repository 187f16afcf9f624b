/* The calls of MPI 4.1 in which a rank may wait for another, by all their linker names. */
#pragma once

#include "probes/runtime_call.h"

bool find_mpi_call(const char *symbol, struct runtime_call *call);
