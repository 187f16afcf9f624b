/* Fortran's module procedures, as its compilers name them. */
#pragma once

#include "base/base.h"

/* "module::procedure", or NULL if the symbol is no such name. The caller frees it. */
char *demangle_fortran(const char *symbol);
