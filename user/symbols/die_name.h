/* The names of functions that have a DWARF entry but no symbol. */
#pragma once

#include "symbols/scopes.h"

/* Moves from a call or a definition to the entry that declares the function. */
void die_find_declaration(Dwarf_Die *die);

/* Qualified and demangled, or NULL. The caller frees it. */
char *die_name(Dwarf_Die *die);
