/* A file's call frame information: `.eh_frame`, then `.debug_frame`, each read when needed. */
#pragma once

#include "unwind/rule.h"

struct cfi;

/* `elf` must outlive the result, and the result the rules that it gives. */
struct cfi *cfi_create(Elf *elf);
void cfi_destroy(struct cfi *cfi);

/* False if nothing describes the address. */
bool cfi_rule(struct cfi *cfi, uint64_t address, struct rule *rule);

/*
 * For a return address whose call has no rule. If a function starts there, as it does for
 * `makecontext`, then there was no call, and the registers say nothing of a caller.
 */
bool cfi_planted_rule(struct cfi *cfi, uint64_t return_address, struct rule *rule);

/* The start of the function that holds the address, or 0. */
uint64_t cfi_function_start(struct cfi *cfi, uint64_t address);
