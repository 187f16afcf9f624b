/* Takes an x86-64 instruction apart. The tests hold its sizes against objdump's. */
#pragma once

#include "machine/instruction.h"

/* Registers as instructions number them. */
enum x86_register {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
};

struct x86_fields {
	int prefix_count; /* of the legacy ones: sizes, segments, `lock` and `rep` */
	int rex;
	bool is_vector; /* it has a VEX, EVEX or XOP prefix */
	int opcode;	/* plus 0x100 times its map: 1 after 0f, 2 after 0f 38, and 3 after 0f 3a */
	int mod, reg, rm;
	int base;		    /* of a memory operand with no index, or -1 */
	uint32_t address_registers; /* its base and its index, as bits */
	bool is_rip_relative;
	int displacement;
	int64_t immediate;
	int size_bytes;
};

/* False if the bytes are no instruction whose size we know. */
bool x86_read_fields(const uint8_t code[MAX_INSTRUCTION_BYTES], struct x86_fields *fields);
