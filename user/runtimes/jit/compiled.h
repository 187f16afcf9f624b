/* The functions that a JIT has told of, with their unwind tables. */
#pragma once

#include "process/memory.h"
#include "runtimes/jit/jit_map.h"
#include "unwind/rule.h"

/* Above any one function's, or any one batch's of them. */
#define MAX_JIT_TABLE_BYTES (16 * MIB)

struct compiled;

struct compiled *compiled_create(void);
void compiled_destroy(struct compiled *compiled);

/* Copies an `.eh_frame` that is loaded at that address. The result is the owner's; or NULL. */
struct jit_tables *compiled_add_tables(struct compiled *compiled, uint64_t address,
				       const void *data, size_t bytes);

/* `symbol` is as the JIT has it. False once there is no more room. */
bool compiled_add(struct compiled *compiled, uint64_t start, uint64_t bytes, const char *symbol,
		  struct jit_tables *tables);

/* NULL if no function is there. */
struct frame *compiled_find(const struct compiled *compiled, uint64_t address);

/*
 * From the function's tables, or else from its instructions. `address` is as in a cursor. The
 * result holds until the next call.
 */
const struct rule *compiled_rule(struct compiled *compiled, const struct memory *memory,
				 uint64_t address, bool is_return);
