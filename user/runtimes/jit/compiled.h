/* The functions that a JIT has told of, with their unwind tables. */
#pragma once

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

/* NULL if no function is there. Else it sets the rule, if the function has tables. */
struct frame *compiled_find(struct compiled *compiled, uint64_t address, struct rule *rule);
