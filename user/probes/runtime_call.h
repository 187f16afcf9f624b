/* A function of a parallel runtime that we probe without being asked. */
#pragma once

#include "base/base.h"
#include "records.h"

struct runtime_call {
	int id; /* above 0, and the same for all symbols of one function */
	const char *name;
	enum mark_kind kind;
	bool internal; /* its own library calls it, so no file need import it */
	bool fortran;
};
