/*
 * Which instructions may carry a uprobe, and which a probe may be moved past.
 *
 * A uprobe replaces an instruction, which the kernel then emulates, or single-steps from a copy.
 * It gets some wrong, so these are lists of what is known to be right on every kernel that we
 * support, and all else is refused. docs/probes.md gives the lists in words.
 */
#pragma once

#include "machine/instruction.h"

/* From worst to best. */
enum probe_way {
	PROBE_NEVER,
	PROBE_STEPPED,
	PROBE_EMULATED,
};

/* Of the registers that a probe at a function's entry reads. */
#define ARGUMENT_BIT(n) (1U << ((n)-1))
#define RETURN_ADDRESS_BIT (1U << 4)
#define ALL_READ_REGISTERS (2 * RETURN_ADDRESS_BIT - 1)

struct probing {
	enum probe_way way;
	bool skips_shadow_stack; /* most kernels would run it without updating one */
	bool is_landing_pad;	 /* it only ever stands at a function's very start */
	bool may_be_switch;	 /* a jump whose targets we cannot list */
	bool is_plain;		 /* it goes on to the next one at once, with no system call */
	unsigned writes;	 /* if it is plain: which of the registers above */
};

struct probing probing_of(const uint8_t code[MAX_INSTRUCTION_BYTES]);

/* Whether this processor and kernel could give any process a shadow stack. */
bool machine_has_shadow_stacks(void);
