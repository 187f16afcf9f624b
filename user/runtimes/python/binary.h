/* Finds a CPython interpreter in an ELF file, stripped or not. */
#pragma once

#include "process/processes.h"
#include "python_records.h"

struct python_binary {
	bool is_program;		       /* rather than a library */
	struct python_key key;		       /* of a program */
	uint64_t code_offset;		       /* in the file */
	struct python_interpreter interpreter; /* its addresses count from the start of the code */
};

/* False if the file holds none; also, with a warning, if it holds one that we cannot walk. */
bool python_binary_read(struct mapped_file *file, struct python_binary *binary);
