/* What one machine instruction does to the stack and to the flow of control. */
#pragma once

#include "machine/arch.h"

#define MAX_INSTRUCTION_BYTES 32 /* with room to decode past a bad one */

enum effect {
	EFFECT_UNKNOWN, /* or the path ends here */
	EFFECT_NONE,
	EFFECT_BRANCH, /* by `distance` from the next instruction, or not at all */
	EFFECT_JUMP,
	EFFECT_CALL,
	EFFECT_RETURN,		 /* or a tail call */
	EFFECT_JUMP_BY_REGISTER, /* a tail call or a switch */
	EFFECT_SAVE,		 /* stores the registers at `slot` */
	EFFECT_RESTORE,
	EFFECT_SET_FRAME, /* copies the stack pointer to the frame pointer */
	EFFECT_LEAVE,	  /* sets the stack pointer to `slot` from the frame pointer */
	EFFECT_END_THREAD,
};

struct instruction {
	enum effect effect;
	int size_bytes; /* or 0, if not even that is known */
	int64_t distance;
	int64_t sp_change;
	int slot;  /* from the stack pointer before the instruction */
	int count; /* of registers, in consecutive words */
	int registers[2];
};

struct instruction instruction_decode(const uint8_t code[MAX_INSTRUCTION_BYTES]);

/* Whether this is the code that follows the C library's `clone` system call. */
bool follows_clone(const uint8_t code[MAX_INSTRUCTION_BYTES]);
