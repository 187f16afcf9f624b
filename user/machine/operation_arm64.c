/* Lists the few arm64 instructions that a waiting loop is made of. All others are work. */
#include "machine/operation.h"

#define YIELD 0xd503203f
#define WAIT_FOR_EVENT 0xd503205f

/* Number 31 is zero or the stack pointer, and neither changes in such a loop. */
static uint32_t register_at(uint32_t word, int low_bit)
{
	return 1U << (word >> low_bit & 31) & ~(1U << 31);
}

#define RD register_at(word, 0)
#define RN register_at(word, 5)
#define RM register_at(word, 16)

static struct operation flow(enum operation_kind kind, uint32_t word, int low_bit, int bits,
			     uint32_t reads)
{
	int64_t words = (int32_t)(word << (32 - low_bit - bits)) >> (32 - bits);

	return (struct operation){ .kind = kind, .distance = words * 4, .reads = reads };
}

static struct operation compute(uint32_t reads, uint32_t writes)
{
	return (struct operation){ .kind = OPERATION_COMPUTE, .reads = reads, .writes = writes };
}

static struct operation load(uint32_t reads, uint32_t writes)
{
	return (struct operation){
		.kind = OPERATION_COMPUTE, .reads = reads, .writes = writes, .loads = true
	};
}

static struct operation swap(uint32_t reads, uint32_t stores, uint32_t writes)
{
	return (struct operation){ .kind = OPERATION_SWAP,
				   .reads = reads,
				   .writes = writes,
				   .stores = stores,
				   .loads = true };
}

static struct operation prepare(uint32_t stores)
{
	return (struct operation){ .kind = OPERATION_PREPARE, .stores = stores };
}

/* A load that also moves its base register is walking through memory, and so is not listed. */
static struct operation memory_operation(uint32_t word)
{
	bool is_load = word >> 22 & 3;

	if ((word & 0x3f600000) == 0x08400000 || (word & 0x3ffffc00) == 0x38bfc000)
		return load(RN, RD); /* exclusive, or acquiring */
	if ((word & 0x3fe00000) == 0x08000000)
		/* A store exclusive gives only its success. */
		return (struct operation){
			.kind = OPERATION_SWAP, .reads = RN, .writes = RM, .stores = RD
		};
	if ((word & 0x3fa07c00) == 0x08a07c00)
		return swap(RN | RM, RD, RM); /* cas */
	if ((word & 0x3f20fc00) == 0x38208000 || (word & 0x3f20fc00) == 0x38203000)
		return swap(RN, RM, RD); /* swp and ldset */
	if (is_load && ((word & 0x3f000000) == 0x39000000 || (word & 0x3f200c00) == 0x38000000))
		return load(RN, RD);
	if (is_load && (word & 0x3f200c00) == 0x38200800)
		return load(RN | RM, RD);
	if ((word & 0xffc003e0) == 0xa90003e0) /* a pair, onto the stack */
		return prepare(RD | register_at(word, 10));
	if ((word & 0x3fc003e0) == 0x390003e0)
		return prepare(RD);
	if ((word & 0xffc003e0) == 0x3d8003e0 || (word & 0xffc00000) == 0x3dc00000)
		return prepare(0); /* a vector */
	return (struct operation){ .kind = OPERATION_WORK };
}

static struct operation plain_operation(uint32_t word)
{
	if (word == YIELD || word == WAIT_FOR_EVENT)
		return (struct operation){ .kind = OPERATION_PAUSE };
	/* Hints and barriers. Some pause with `isb`, but it comes before a read of the clock too.
	 */
	if ((word & 0xffffe01f) == 0xd503201f)
		return compute(0, 0);
	if ((word & 0x1f000000) == 0x10000000)
		return compute(0, RD); /* adr */
	if ((word & 0x1f800000) == 0x12800000)
		return compute((word >> 29 & 3) == 3 ? RD : 0, RD); /* movz and movk */
	if ((word & 0x1f800000) == 0x11000000 || (word & 0x1f800000) == 0x12000000)
		return compute(RN, RD); /* with a constant */
	if ((word & 0x1f800000) == 0x13000000)
		return compute((word >> 29 & 3) == 1 ? RN | RD : RN, RD); /* bit fields */
	if ((word & 0x1e000000) == 0x0a000000 || (word & 0x1fe00000) == 0x1a800000)
		return compute(RN | RM, RD); /* with a register; csel */
	if ((word & 0x1fe00000) == 0x1a400000)
		return compute(word >> 11 & 1 ? RN : RN | RM, 0); /* ccmp */
	return memory_operation(word);
}

static struct operation classify(uint32_t word)
{
	if ((word & 0x7c000000) == 0x14000000)
		return flow(word >> 31 ? OPERATION_CALL : OPERATION_JUMP, word, 0, 26, 0);
	if ((word & 0xff000000) == 0x54000000)
		return flow(OPERATION_BRANCH, word, 5, 19, 0);
	if ((word & 0x7e000000) == 0x34000000)
		return flow(OPERATION_BRANCH, word, 5, 19, RD);
	if ((word & 0x7e000000) == 0x36000000)
		return flow(OPERATION_BRANCH, word, 5, 14, RD);
	if ((word & 0xfffffc1f) == 0xd63f0000)
		return (struct operation){ .kind = OPERATION_CALL };
	if ((word & 0xfe000000) == 0xd6000000 || (word & 0xffe00000) == 0xd4200000 ||
	    word >> 16 == 0)
		return (struct operation){ .kind = OPERATION_STOP };
	return plain_operation(word);
}

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static struct operation decode(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	struct operation operation = classify(word_at(code));

	operation.size_bytes = sizeof(uint32_t);
	return operation;
}

static bool follows_pause(const uint8_t *code)
{
	return classify(word_at(code - sizeof(uint32_t))).kind == OPERATION_PAUSE;
}

const struct instruction_set arm64_instructions = {
	.decode = decode,
	.follows_pause = follows_pause,
	.call_bytes = 4,
};
