/* Finds a CPython interpreter in an ELF file, stripped or not. */
#pragma once

#include "runtimes/runtime.h"

/* False if the file holds none; also, with a warning, if it holds one that we cannot walk. */
bool python_binary_read(const struct runtime_file *file, struct python_interpreter *interpreter);
