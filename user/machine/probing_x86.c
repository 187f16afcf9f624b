/*
 * The kernel's side is arch/x86/kernel/uprobes.c. In 6.1 and 6.12 it goes by the opcode byte alone,
 * and so takes some vector instructions for jumps, calls and returns. It refuses `lock` and most
 * segment prefixes, rewrites an operand that is relative to rip, and since 6.18 turns some long
 * no-ops into calls. Hence nothing on the list has a prefix other than REX, or such an operand.
 */
#include "machine/probing.h"
#include "machine/x86_fields.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define REX_B 0x41
#define RET 0xc3
#define LEAVE 0xc9
#define SHADOW_STACK_STATUS 0x5005 /* ARCH_SHSTK_STATUS, which older headers lack */
#define CPUID_SHADOW_STACK (1 << 7)

enum written {
	WRITES_NONE = 0, /* or only rax, flags, memory and vector registers */
	WRITES_REG = 1 << 0,
	WRITES_RM = 1 << 1,
	WRITES_NAMED = 1 << 2, /* the register in its opcode */
	WRITES_ANY = 1 << 3,
};

#define ANY_DIGIT 0xff

struct plain_kind {
	int first, last;  /* opcodes */
	unsigned digits;  /* the set of values in ModRM's reg field */
	unsigned written; /* enum written */
	enum probe_way way;
};

/* The first row that fits counts. Arithmetic below opcode 0x40 is in arithmetic(). */
static const struct plain_kind integer_kinds[] = {
	{ 0x58, 0x5f, ANY_DIGIT, WRITES_NAMED, PROBE_STEPPED },		  /* pop */
	{ 0x63, 0x63, ANY_DIGIT, WRITES_REG, PROBE_STEPPED },		  /* movslq */
	{ 0x69, 0x6b, ANY_DIGIT, WRITES_REG, PROBE_NEVER },		  /* imul, push */
	{ 0x80, 0x83, 1 << 7, WRITES_NONE, PROBE_STEPPED },		  /* cmp */
	{ 0x80, 0x83, ANY_DIGIT, WRITES_RM, PROBE_STEPPED },		  /* arithmetic */
	{ 0x84, 0x85, ANY_DIGIT, WRITES_NONE, PROBE_STEPPED },		  /* test */
	{ 0x86, 0x87, ANY_DIGIT, WRITES_REG | WRITES_RM, PROBE_NEVER },	  /* xchg */
	{ 0x88, 0x89, ANY_DIGIT, WRITES_RM, PROBE_STEPPED },		  /* mov */
	{ 0x8a, 0x8b, ANY_DIGIT, WRITES_REG, PROBE_STEPPED },		  /* mov */
	{ 0x8d, 0x8d, ANY_DIGIT, WRITES_REG, PROBE_STEPPED },		  /* lea */
	{ 0x90, 0x97, ANY_DIGIT, WRITES_NAMED, PROBE_NEVER },		  /* nop, xchg */
	{ 0x98, 0x99, ANY_DIGIT, WRITES_ANY, PROBE_NEVER },		  /* cltq, cqto */
	{ 0xa8, 0xa9, ANY_DIGIT, WRITES_NONE, PROBE_STEPPED },		  /* test */
	{ 0xb0, 0xbf, ANY_DIGIT, WRITES_NAMED, PROBE_STEPPED },		  /* mov */
	{ 0xc0, 0xc1, ANY_DIGIT, WRITES_RM, PROBE_NEVER },		  /* shifts */
	{ 0xc6, 0xc7, 1 << 0, WRITES_RM, PROBE_STEPPED },		  /* mov */
	{ 0xd0, 0xd3, ANY_DIGIT, WRITES_RM, PROBE_NEVER },		  /* shifts */
	{ 0xd8, 0xdf, ANY_DIGIT, WRITES_NONE, PROBE_NEVER },		  /* x87 */
	{ 0xf6, 0xf7, 1 << 0, WRITES_NONE, PROBE_STEPPED },		  /* test */
	{ 0xf6, 0xf7, ANY_DIGIT, WRITES_ANY, PROBE_NEVER },		  /* not, neg, mul, div */
	{ 0xfe, 0xff, 1 << 0 | 1 << 1, WRITES_RM, PROBE_STEPPED },	  /* inc, dec */
	{ 0x118, 0x11f, ANY_DIGIT, WRITES_NONE, PROBE_NEVER },		  /* prefetches, no-ops */
	{ 0x140, 0x14f, ANY_DIGIT, WRITES_REG, PROBE_NEVER },		  /* cmov */
	{ 0x190, 0x19f, ANY_DIGIT, WRITES_ANY, PROBE_NEVER },		  /* set */
	{ 0x1af, 0x1b1, ANY_DIGIT, WRITES_REG | WRITES_RM, PROBE_NEVER }, /* imul, cmpxchg */
	{ 0x1b6, 0x1b7, ANY_DIGIT, WRITES_REG, PROBE_STEPPED },		  /* movz */
	{ 0x1be, 0x1bf, ANY_DIGIT, WRITES_REG, PROBE_STEPPED },		  /* movs */
	{ 0x1c0, 0x1c1, ANY_DIGIT, WRITES_REG | WRITES_RM, PROBE_NEVER }, /* xadd */
};

/* add, or, adc, sbb, and, sub, xor and cmp, each in six forms. */
static struct plain_kind arithmetic(int opcode)
{
	bool keeps_operands = opcode >= 0x38 || opcode & 4;

	return (struct plain_kind){ .written = keeps_operands ? WRITES_NONE
					       : opcode & 2   ? WRITES_REG
							      : WRITES_RM,
				    .way = PROBE_STEPPED };
}

static bool is_sse(int opcode)
{
	return (opcode >= 0x110 && opcode <= 0x117) || (opcode >= 0x128 && opcode <= 0x12f) ||
	       (opcode >= 0x150 && opcode <= 0x17f) || (opcode >= 0x1c2 && opcode <= 0x1c6) ||
	       opcode >= 0x1d0;
}

/* Conversions to integers, masks, extractions, string searches and the bit instructions. */
static bool vector_writes_integer(int opcode)
{
	switch (opcode) {
	case 0x12c ... 0x12d:
	case 0x150:
	case 0x178 ... 0x179:
	case 0x17e:
	case 0x193:
	case 0x1c5:
	case 0x1d7:
	case 0x2e0 ... 0x2ff:
	case 0x314 ... 0x317:
	case 0x360 ... 0x363:
		return true;
	default:
		return opcode >= 0x3f0;
	}
}

static bool find_plain_kind(const struct x86_fields *f, struct plain_kind *found)
{
	if (f->is_vector || is_sse(f->opcode)) {
		*found = (struct plain_kind){ .written = vector_writes_integer(f->opcode)
								 ? WRITES_ANY
								 : WRITES_NONE };
		return true;
	}
	if (f->opcode < 0x40) {
		*found = arithmetic(f->opcode);
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(integer_kinds); i++) {
		*found = integer_kinds[i];
		if (f->opcode >= found->first && f->opcode <= found->last &&
		    found->digits >> (f->reg & 7) & 1)
			return true;
	}
	return false;
}

static unsigned argument_in(const struct x86_fields *f, int number)
{
	static const unsigned bits[16] = { [RDI] = ARGUMENT_BIT(1),
					   [RSI] = ARGUMENT_BIT(2),
					   [RDX] = ARGUMENT_BIT(3),
					   [RCX] = ARGUMENT_BIT(4) };
	bool on_bytes = f->opcode >= 0xb0 && f->opcode <= 0xbf
				? f->opcode < 0xb8
				: f->opcode < 0x100 && !(f->opcode & 1);

	/* Without REX, bytes 4 to 7 are the second bytes of registers 0 to 3. */
	return bits[number] | (on_bytes && !f->rex ? bits[number & 3] : 0);
}

static unsigned arguments_written(const struct x86_fields *f, unsigned written)
{
	int named = (f->opcode & 7) | (f->rex & 1) << 3;

	if (written & WRITES_ANY)
		return ALL_READ_REGISTERS & ~RETURN_ADDRESS_BIT;
	return (written & WRITES_REG ? argument_in(f, f->reg) : 0) |
	       (written & WRITES_RM && f->mod == 3 ? argument_in(f, f->rm) : 0) |
	       (written & WRITES_NAMED ? argument_in(f, named) : 0);
}

static bool is_emulated(const struct x86_fields *f)
{
	switch (f->opcode) {
	case 0x50 ... 0x57: /* push */
		return f->rex == REX_B || (!f->rex && f->opcode != 0x50 + RSP);
	case 0x70 ... 0x7f: /* jumps on a condition, nop, call and jmp */
	case 0x180 ... 0x18f:
	case 0x90:
	case 0xe8 ... 0xe9:
	case 0xeb:
		return !f->rex;
	default:
		return false;
	}
}

struct probing probing_of(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	struct probing probing = { .way = PROBE_NEVER };
	struct plain_kind kind;
	struct x86_fields f;

	if (!x86_read_fields(code, &f))
		return probing;
	/* The one exception to the rule on prefixes: most functions' probes have always been here.
	 */
	if (memcmp(code, ENDBR64, strlen(ENDBR64)) == 0)
		return (struct probing){ .way = PROBE_STEPPED,
					 .is_landing_pad = true,
					 .is_plain = true };
	probing.is_plain = find_plain_kind(&f, &kind);
	probing.writes = probing.is_plain ? arguments_written(&f, kind.written) : 0;
	bool calls_indirectly = f.opcode == 0xff && (f.reg & 7) == 2;

	probing.may_be_switch = f.opcode == 0xff && (f.reg & 7) == 4 && !f.is_rip_relative;
	probing.skips_shadow_stack = f.opcode == 0xe8 || calls_indirectly;
	if (f.is_vector || f.prefix_count || f.is_rip_relative)
		return probing;
	if (is_emulated(&f))
		probing.way = PROBE_EMULATED;
	else if (f.opcode == RET || f.opcode == LEAVE || calls_indirectly || probing.may_be_switch)
		probing.way = PROBE_STEPPED;
	else if (probing.is_plain)
		probing.way = kind.way;
	return probing;
}

/* The processor is asked once, since in a virtual machine that traps. */
bool machine_has_shadow_stacks(void)
{
	static int known = -1;
	unsigned eax, ebx, ecx, edx;
	uint64_t features;

	if (known < 0)
		known = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) &&
			ecx & CPUID_SHADOW_STACK &&
			syscall(SYS_arch_prctl, SHADOW_STACK_STATUS, &features) == 0;
	return known;
}

#endif
