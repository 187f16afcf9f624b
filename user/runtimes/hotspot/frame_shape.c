#include "runtimes/hotspot/frame_shape.h"

#include "machine/instruction.h"
#include "unwind/bare_code.h"

/* An epilogue gives up the frame, polls for a safepoint, and returns. */
#define MAX_EPILOGUE_INSTRUCTIONS 6
#define STRETCH_BYTES 128

#define NOT_SAVED INT64_MIN

/* What some instructions do to the stack, from the stack pointer before the first. */
struct stretch {
	uint8_t code[STRETCH_BYTES + MAX_INSTRUCTION_BYTES];
	size_t at;
	int64_t sp, fp_slot;
};

static bool stretch_begin(struct stretch *stretch, struct memory *memory, uint64_t address)
{
	*stretch = (struct stretch){ .fp_slot = NOT_SAVED };
	return FRAME_POINTER_GIVES_SP &&
	       memory_read(memory, address, stretch->code, sizeof(stretch->code));
}

static enum effect stretch_step(struct stretch *stretch)
{
	if (stretch->at >= STRETCH_BYTES)
		return EFFECT_UNKNOWN;
	struct instruction instruction = instruction_decode(stretch->code + stretch->at);

	if (instruction.count && instruction.registers[0] == REGISTER_FP)
		stretch->fp_slot = stretch->sp + instruction.slot;
	stretch->sp += instruction.sp_change;
	stretch->at += instruction.size_bytes;
	return instruction.size_bytes ? instruction.effect : EFFECT_UNKNOWN;
}

static bool set_rule(struct rule *rule, int64_t frame_bytes, bool saves_fp)
{
	if (frame_bytes < WORD_BYTES || frame_bytes > INT32_MAX)
		return false;
	rule_set_frame(rule, RULE_CALL, (int)frame_bytes);
	rule_add_saved(rule, REGISTER_PC, -WORD_BYTES);
	if (saves_fp)
		rule_add_saved(rule, REGISTER_FP, -2 * WORD_BYTES);
	return true;
}

/* Until the frame pointer's register is saved, it has the caller's value. */
static bool prologue_rule(struct memory *memory, const struct blob *blob, uint64_t address,
			  struct rule *rule)
{
	struct stretch done;

	if (!stretch_begin(&done, memory, blob->entry))
		return false;
	while (blob->entry + done.at < address)
		if (stretch_step(&done) == EFFECT_UNKNOWN)
			return false;
	return set_rule(rule, WORD_BYTES - done.sp, done.fp_slot == -WORD_BYTES);
}

static bool epilogue_rule(struct memory *memory, uint64_t address, struct rule *rule)
{
	struct stretch left;

	if (!stretch_begin(&left, memory, address))
		return false;
	for (int i = 0; i < MAX_EPILOGUE_INSTRUCTIONS; i++) {
		int64_t sp = left.sp;
		enum effect effect = stretch_step(&left);

		if (effect == EFFECT_RETURN)
			return set_rule(rule, sp + WORD_BYTES, left.fp_slot != NOT_SAVED);
		if (effect != EFFECT_NONE && effect != EFFECT_BRANCH && effect != EFFECT_RESTORE)
			break;
	}
	return false;
}

void blob_rule(struct memory *memory, const struct blob *blob, uint64_t address, bool after_call,
	       struct rule *rule)
{
	if (blob->kind == BLOB_STUB && !(after_call && blob->frame_bytes)) {
		if (!after_call)
			bare_code_rule(memory->fd, address, false, rule);
		rule->may_lack_frame = false;
	} else if (!after_call && address < blob->frame_ready) {
		if (!prologue_rule(memory, blob, address, rule))
			*rule = dead_end_rule;
	} else if (after_call || !epilogue_rule(memory, address, rule)) {
		set_rule(rule, blob->frame_bytes, true);
	}
}
