/* The functions of parallel runtimes that we probe without being asked. */
#pragma once

#include "base/base.h"
#include "records.h"

struct runtime_call {
	const char *symbol;
	enum mark_kind kind;
	bool internal; /* its own library calls it, so no file need import it */
};

/* At most 64, so that a set of them fits a word. */
extern const struct runtime_call runtime_calls[];

/* The index of the call that has this symbol, with or without a version; or -1. */
int runtime_call_index(const char *symbol);

/* A number that the ranks of one MPI job on this host share, and no others. Never 0. */
uint32_t mpi_job_of(uint32_t pid);
