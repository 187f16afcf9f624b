/* Names for PLT stubs, which have no symbols. */
#pragma once

#include "symbols/symbols.h"
#include "unwind/rule.h"

/* Whether the address lies in a PLT section; if so, where its stub starts. */
bool plt_find(Elf *elf, uint64_t address, uint64_t *start);

/* The symbol that the stub at `start` leads to, which `elf` owns; or NULL. */
const char *plt_target(Elf *elf, const struct symbols *symbols, uint64_t start);

/* For arm64's stub that calls the dynamic loader: it has no CFI, and never undoes its frame. */
bool plt_header_rule(Elf *elf, uint64_t address, struct rule *rule);
