/*
 * Chooses the instruction that carries a probe. The event's own instruction, its site, may be
 * unsafe or dear, so the probe may go on a later one that runs whenever the site does.
 */
#pragma once

#include "machine/probing.h"

/* What to do at the head of a loop, where a probe would be hit in every round. */
enum at_loop {
	AT_LOOP_GIVE_UP,
	AT_LOOP_STAY, /* the probe can tell the first round from the others */
	AT_LOOP_PASS, /* it may come late: go on to the loop's end, if that is its only way out */
};

struct site_needs {
	unsigned reads; /* see ARGUMENT_BIT() */
	enum at_loop at_loop;
	bool ignores_strays; /* a hit that did not come by the site does no harm */
	bool shadow_stacks;  /* the process may have one */
};

struct probe_place {
	enum probe_way way; /* PROBE_NEVER if there is no place */
	uint32_t moved_bytes;
	int32_t sp_change; /* since the site */
	bool is_in_loop;
};

struct function_code;

/* MAX_INSTRUCTION_BYTES more must be readable, and all must outlive the result, which g_free()
 * takes. */
struct function_code *function_code_study(const uint8_t *bytes, size_t size_bytes);

/* Whether decoding from the function's start proves that an instruction begins there. */
bool function_code_has_instruction(const struct function_code *code, size_t at);

struct probe_place choose_place(const struct function_code *code, size_t site,
				const struct site_needs *needs);
