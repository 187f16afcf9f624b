#include "probes/place.h"

/* The event is seen this many instructions late at the most, but for a loop that is passed. */
#define MAX_PASSED 32
#define MAX_SP_CHANGE ((int64_t)MIB)

enum byte_flag {
	BYTE_BEGINS = 1 << 0, /* an instruction */
	BYTE_TARGET = 1 << 1, /* of a jump */
	BYTE_SHARED_TARGET = 1 << 2,
	BYTE_LOOP_HEAD = 1 << 3,
};

struct function_code {
	const uint8_t *bytes;
	size_t size_bytes;
	bool targets_known;
	size_t last_jump_back; /* where it is */
	uint8_t flags[];
};

static size_t target_of(const struct instruction *jump, size_t at)
{
	return at + jump->size_bytes + jump->distance;
}

static void note_target(struct function_code *code, size_t target, bool closes_loop)
{
	if (target >= code->size_bytes)
		return;
	code->flags[target] |=
		(code->flags[target] & BYTE_TARGET ? BYTE_SHARED_TARGET : BYTE_TARGET) |
		(closes_loop ? BYTE_LOOP_HEAD : 0);
}

struct function_code *function_code_study(const uint8_t *bytes, size_t size_bytes)
{
	struct function_code *code = g_malloc0(sizeof(*code) + size_bytes);
	bool out_of_line = false; /* then a jump back only rejoins the main path */

	*code = (struct function_code){ bytes, size_bytes, .targets_known = true };
	for (size_t at = 0; at < size_bytes;) {
		struct instruction instruction = instruction_decode(bytes + at);
		enum effect effect = instruction.effect;

		if (!instruction.size_bytes || at + instruction.size_bytes > size_bytes) {
			code->targets_known = false;
			break;
		}
		code->flags[at] |= BYTE_BEGINS;
		if (effect == EFFECT_BRANCH || effect == EFFECT_JUMP)
			note_target(code, target_of(&instruction, at),
				    instruction.distance < 0 &&
					    (effect == EFFECT_BRANCH || !out_of_line));
		else if (effect == EFFECT_JUMP_BY_REGISTER || effect == EFFECT_UNKNOWN)
			code->targets_known &= !probing_of(bytes + at).may_be_switch;
		if ((effect == EFFECT_BRANCH || effect == EFFECT_JUMP) && instruction.distance < 0)
			code->last_jump_back = at;
		if (effect == EFFECT_BRANCH || effect == EFFECT_JUMP || effect == EFFECT_RETURN)
			out_of_line = effect != EFFECT_BRANCH;
		at += instruction.size_bytes;
	}
	return code;
}

bool function_code_has_instruction(const struct function_code *code, size_t at)
{
	return at < code->size_bytes && code->flags[at] & BYTE_BEGINS;
}

/* Moves `at` past one instruction, unless that could go elsewhere or spoil what the probe reads. */
static bool pass(const struct function_code *code, const struct site_needs *needs, size_t *at,
		 int64_t *sp_change)
{
	struct instruction instruction = instruction_decode(code->bytes + *at);
	struct probing probing = probing_of(code->bytes + *at);
	bool sp_is_known =
		instruction.effect != EFFECT_UNKNOWN && instruction.effect != EFFECT_LEAVE;

	*at += instruction.size_bytes;
	*sp_change += instruction.sp_change;
	return probing.is_plain && !(probing.writes & needs->reads) && sp_is_known &&
	       ABS(*sp_change) < MAX_SP_CHANGE && (code->targets_known || probing.is_landing_pad) &&
	       function_code_has_instruction(code, *at);
}

/* The same for a loop with no jump in it but the one that closes it. */
static bool pass_loop(const struct function_code *code, const struct site_needs *needs, size_t *at)
{
	size_t head = *at;
	int64_t sp_change = 0;

	while (*at - head < UINT16_MAX / 2 && !(code->flags[head] & BYTE_SHARED_TARGET)) {
		struct instruction instruction = instruction_decode(code->bytes + *at);

		if (instruction.effect == EFFECT_BRANCH && target_of(&instruction, *at) == head) {
			*at += instruction.size_bytes;
			return !sp_change && function_code_has_instruction(code, *at) &&
			       !(code->flags[*at] & BYTE_TARGET);
		}
		if (!pass(code, needs, at, &sp_change) || code->flags[*at] & BYTE_TARGET)
			break;
	}
	return false;
}

/* Whether no way leads from there but out of the function, so that it is in no loop. */
static bool is_in_epilogue(const struct function_code *code, size_t at)
{
	for (int passed = 0; passed < MAX_PASSED && function_code_has_instruction(code, at);
	     passed++) {
		struct instruction instruction = instruction_decode(code->bytes + at);

		if (instruction.effect == EFFECT_RETURN)
			return code->targets_known;
		if (instruction.effect == EFFECT_BRANCH
			    ? target_of(&instruction, at) <= code->last_jump_back
			    : !probing_of(code->bytes + at).is_plain)
			return false;
		at += instruction.size_bytes;
	}
	return false;
}

static bool is_joined(const struct function_code *code, size_t at, const struct site_needs *needs)
{
	return code->flags[at] & BYTE_TARGET &&
	       !(needs->ignores_strays && is_in_epilogue(code, at));
}

static enum probe_way way_at(const struct function_code *code, size_t at,
			     const struct site_needs *needs)
{
	struct probing probing = probing_of(code->bytes + at);

	return probing.skips_shadow_stack && needs->shadow_stacks ? PROBE_NEVER : probing.way;
}

struct probe_place choose_place(const struct function_code *code, size_t site,
				const struct site_needs *needs)
{
	struct probe_place best = { .way = PROBE_NEVER };
	int64_t sp_change = 0;
	size_t at = site;
	bool in_loop = false;

	if (!function_code_has_instruction(code, site))
		return best;
	for (int passed = 0; passed < MAX_PASSED; passed++) {
		bool joined = is_joined(code, at, needs);
		bool heads_loop = joined && code->flags[at] & BYTE_LOOP_HEAD;

		/* Only if nothing before it will do: either way of going on has a price. */
		if (heads_loop && (best.way != PROBE_NEVER || needs->at_loop == AT_LOOP_GIVE_UP))
			break;
		if (heads_loop && needs->at_loop == AT_LOOP_PASS && !pass_loop(code, needs, &at))
			break;
		if (!heads_loop && at != site && joined)
			break;
		enum probe_way way = way_at(code, at, needs);

		in_loop |= heads_loop && needs->at_loop == AT_LOOP_STAY;
		if (way > best.way)
			best = (struct probe_place){ way, at - site, (int32_t)sp_change, in_loop };
		if (way == PROBE_EMULATED || !pass(code, needs, &at, &sp_change))
			break;
	}
	return best;
}
