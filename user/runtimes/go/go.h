/* Go programs, which keep a table of names and frame sizes even when they are stripped. */
#pragma once

#include <libelf.h>

#include "runtimes/go/go_table.h"
#include "unwind/rule.h"

/* Fills in `table`, whose bytes `elf` owns. In other programs it is left empty. */
void go_read_table(Elf *elf, struct go_table *table);

/* False if the address is not in Go code. */
bool go_rule(const struct go_table *table, uint64_t address, struct rule *rule);
