/* Few arm64 instructions can write the stack pointer or branch, so all others have no effect. */
#include "machine/instruction.h"

#if defined(__aarch64__)

#define SP 31

/* mov x8, #93; svc #0 */
#define EXIT_CODE "\xa8\x0b\x80\xd2\x01\x00\x00\xd4"

/* cbz x0, child; ret */
#define MUSL_CLONE_CODE "\x40\x00\x00\xb4\xc0\x03\x5f\xd6"

static int64_t signed_field(uint32_t word, int low_bit, int bits)
{
	return (int32_t)(word << (32 - low_bit - bits)) >> (32 - bits);
}

static struct instruction flow(enum effect effect, int64_t words)
{
	return (struct instruction){ .effect = effect, .distance = (words - 1) * 4 };
}

/* `mode` is 1 to add the offset after the access, 3 before it, and else not at all. */
static struct instruction transfer(uint32_t word, int count, int64_t offset, int mode)
{
	bool is_vector = word >> 26 & 1;

	return (struct instruction){
		.effect = word >> 22 & 1 ? EFFECT_RESTORE : EFFECT_SAVE,
		.sp_change = mode & 1 ? offset : 0,
		.slot = mode == 1 ? 0 : (int)offset,
		.count = is_vector ? 0 : count,
		.registers = { word & 31, word >> 10 & 31 },
	};
}

static struct instruction classify(uint32_t word)
{
	int target = word & 31, base = word >> 5 & 31;
	int64_t immediate = (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);

	if ((word & 0x7c000000) == 0x14000000)
		return flow(word >> 31 ? EFFECT_CALL : EFFECT_JUMP, signed_field(word, 0, 26));
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return flow(EFFECT_BRANCH, signed_field(word, 5, 19));
	if ((word & 0x7e000000) == 0x36000000)
		return flow(EFFECT_BRANCH, signed_field(word, 5, 14));
	if ((word & 0xfffffc1f) == 0xd63f0000)
		return flow(EFFECT_CALL, 0);
	/* `ret`, with or without authentication; `br x16` and `br x17`, GCC's tail calls and PLTs.
	 */
	if ((word & 0xffff0000) == 0xd65f0000 || (word & ~0x20U) == 0xd61f0200)
		return flow(EFFECT_RETURN, 0);
	if (base == SP && ((word & 0xfe000000) == 0xa8000000 || (word & 0xfe000000) == 0x6c000000))
		return transfer(word, 2, signed_field(word, 15, 7) * WORD_BYTES, word >> 23 & 3);
	if (base == SP && (word & 0xfba00000) == 0xf8000000)
		return transfer(word, 1, signed_field(word, 12, 9), word >> 10 & 3);
	if (base == SP && (word & 0xff800000) == 0xf9000000)
		return transfer(word, 1, (int64_t)(word >> 10 & 0xfff) * WORD_BYTES, 0);
	if ((word & 0xbf800000) == 0x91000000 && target == SP && base == SP)
		return (struct instruction){ .effect = EFFECT_NONE,
					     .sp_change = word >> 30 & 1 ? -immediate : immediate };
	bool writes_sp = target == SP &&
			 ((word & 0xbf800000) == 0x91000000 || (word & 0xbfe00000) == 0x8b200000 ||
			  (word & 0xff800000) == 0x92000000);
	bool ends_path = (word & 0xfe000000) == 0xd6000000 || (word & 0xffe00000) == 0xd4200000 ||
			 word >> 16 == 0;

	return flow(writes_sp || ends_path ? EFFECT_UNKNOWN : EFFECT_NONE, 0);
}

struct instruction instruction_decode(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	struct instruction instruction = classify(word);

	if (memcmp(code, EXIT_CODE, sizeof(EXIT_CODE) - 1) == 0)
		instruction.effect = EFFECT_END_THREAD;
	instruction.size_bytes = sizeof(word);
	return instruction;
}

/* glibc's CFI covers all of `clone` here. */
bool follows_clone(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	return memcmp(code, MUSL_CLONE_CODE, sizeof(MUSL_CLONE_CODE) - 1) == 0;
}

#endif
