/* What an instruction reads and writes, as far as it takes to tell a loop that waits. */
#pragma once

#include "machine/instruction.h"

enum operation_kind {
	OPERATION_STOP,	   /* the flow does not go on to any place that we know */
	OPERATION_WORK,	   /* all that is not below: stores, vectors, system calls, the clock */
	OPERATION_COMPUTE, /* on general registers, and perhaps with a load */
	OPERATION_PREPARE, /* it puts a value on the stack, or loads a vector to be put there */
	OPERATION_SWAP,	   /* an atomic exchange, with or without a comparison */
	OPERATION_PAUSE,
	OPERATION_BRANCH,
	OPERATION_JUMP,
	OPERATION_CALL,
};

/* Registers are bits, by the numbers that instructions give them. A call's result is in bit 0. */
struct operation {
	enum operation_kind kind;
	int size_bytes;
	int64_t distance; /* from its start to its target; 0 for a call through a pointer */
	uint32_t reads, writes;
	uint32_t stores; /* what a swap or a preparation puts in memory */
	bool loads;
};

#define RUN_UP_BYTES 64

struct instruction_set {
	struct operation (*decode)(const uint8_t code[MAX_INSTRUCTION_BYTES]);

	/* Whether a pause ends just before `code`, which has RUN_UP_BYTES before it. */
	bool (*follows_pause)(const uint8_t *code);

	/* The size of the direct call that ends just before `code`, if there is one. */
	int call_bytes;
};

/* This one needs nothing of its processor, and so is built and tested on both. */
extern const struct instruction_set arm64_instructions;

#if defined(__x86_64__)
extern const struct instruction_set x86_instructions;
#define NATIVE_INSTRUCTIONS (&x86_instructions)
#else
#define NATIVE_INSTRUCTIONS (&arm64_instructions)
#endif
