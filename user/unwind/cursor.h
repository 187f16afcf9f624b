/* The registers of one frame of a sample, and the steps from there to its caller. */
#pragma once

#include "unwind/rule.h"

struct cursor {
	const struct sample_record *sample;
	const struct chain_link *links;
	const uint8_t *stack;
	uint64_t registers[REGISTER_COUNT];
	uint64_t known;	   /* a bit for each register */
	uint64_t other_sp; /* for RULE_SWITCH; or 0 */
	uint64_t fetched;  /* bytes of the stack that are on their way to the cache */
	bool is_return;	   /* the program counter is a return address */
};

/* The record must be as long as its counts say. */
void cursor_begin(struct cursor *cursor, const struct sample_record *sample);

/* False if the sample does not hold that word. */
bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *value);

static inline bool cursor_register(const struct cursor *cursor, uint64_t number, uint64_t *value)
{
	if (number >= REGISTER_COUNT || !(cursor->known & REGISTER_BIT(number)))
		return false;
	*value = cursor->registers[number];
	return true;
}

/* False if there is no rule, or it is a guess that these registers refute. */
bool cursor_can_follow(const struct cursor *cursor, const struct rule *rule);

/* Each moves to the caller, or returns false and leaves the cursor as it was. */
bool cursor_step(struct cursor *cursor, const struct rule *rule);
bool cursor_step_by_frame_pointer(struct cursor *cursor);

/*
 * Runs a DWARF expression. `is_value` is set if the result is the value itself, not its address.
 * It is in expression.c.
 */
bool cursor_evaluate(const struct cursor *cursor, const struct location *expression, uint64_t cfa,
		     uint64_t *result, bool *is_value);

/* Those that a walker has sent, which end where the record does. */
static inline const struct script_frame *script_frames_of(const struct sample_record *sample)
{
	return (const struct script_frame *)((const char *)sample + sample->header.size_bytes) -
	       sample->script_frames;
}
