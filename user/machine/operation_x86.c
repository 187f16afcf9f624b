/* Lists the few x86-64 instructions that a waiting loop is made of. All others are work. */
#include "machine/operation.h"
#include "machine/x86_fields.h"

#if defined(__x86_64__)

#define BIT(number) (1U << (number))
#define REP_PREFIX 0xf3
#define COMPARISON 7 /* among the eight arithmetic operations */
#define SUBTRACTION 5
#define EXCLUSIVE_OR 6

static const struct operation work = { .kind = OPERATION_WORK };

static struct operation compute(uint32_t reads, uint32_t writes)
{
	return (struct operation){ .kind = OPERATION_COMPUTE, .reads = reads, .writes = writes };
}

/* It reads its ModRM operand, and the registers in `reads`. */
static struct operation from_operand(const struct x86_fields *f, uint32_t reads, uint32_t writes)
{
	struct operation operation =
		compute(reads | (f->mod == 3 ? BIT(f->rm) : f->address_registers), writes);

	operation.loads = f->mod != 3;
	return operation;
}

static struct operation to_operand(const struct x86_fields *f, uint32_t reads)
{
	return f->mod == 3 ? compute(reads, BIT(f->rm)) : work;
}

static struct operation move_to_operand(const struct x86_fields *f, uint32_t reads)
{
	if (f->base == RSP)
		return (struct operation){ .kind = OPERATION_PREPARE, .stores = reads };
	return to_operand(f, reads);
}

static struct operation swap(const struct x86_fields *f, uint32_t stores, uint32_t expects,
			     uint32_t writes)
{
	if (f->mod == 3)
		return work;
	return (struct operation){ .kind = OPERATION_SWAP,
				   .reads = f->address_registers | expects,
				   .writes = writes,
				   .stores = stores,
				   .loads = true };
}

/* The opcodes below 0x40: eight operations in six forms each. */
static struct operation arithmetic(const struct x86_fields *f)
{
	int which = f->opcode >> 3, form = f->opcode & 7;

	if (form >= 4)
		return compute(BIT(RAX), which == COMPARISON ? 0 : BIT(RAX));
	if (which == COMPARISON)
		return from_operand(f, BIT(f->reg), 0);
	if ((which == EXCLUSIVE_OR || which == SUBTRACTION) && f->mod == 3 && f->reg == f->rm)
		return compute(0, BIT(f->reg));
	return form >= 2 ? from_operand(f, BIT(f->reg), BIT(f->reg))
			 : to_operand(f, BIT(f->reg) | BIT(f->rm));
}

static struct operation plain_operation(const struct x86_fields *f, const uint8_t *code)
{
	int extension = f->reg & 7;

	switch (f->opcode) {
	case 0x00 ... 0x3f:
		return arithmetic(f);
	case 0x80 ... 0x83:
		return extension == COMPARISON ? from_operand(f, 0, 0) : to_operand(f, BIT(f->rm));
	case 0x84 ... 0x85: /* test */
		return from_operand(f, BIT(f->reg), 0);
	case 0xa8 ... 0xa9:
		return compute(BIT(RAX), 0);
	case 0xf6 ... 0xf7:
		return extension == 0 ? from_operand(f, 0, 0) : work;
	case 0x86 ... 0x87:
		return swap(f, BIT(f->reg), 0, BIT(f->reg));
	case 0x1b0 ... 0x1b1: /* cmpxchg */
		return swap(f, BIT(f->reg), BIT(RAX), BIT(RAX));
	case 0x1ba: /* bt and bts */
		return extension == 4	? from_operand(f, 0, 0)
		       : extension == 5 ? swap(f, 0, 0, 0)
					: work;
	case 0x88 ... 0x89:
		return move_to_operand(f, BIT(f->reg));
	case 0xc6 ... 0xc7:
		return move_to_operand(f, 0);
	case 0x63: /* loads, some of which widen */
	case 0x8a ... 0x8b:
	case 0x1b6 ... 0x1b7:
	case 0x1be ... 0x1bf:
		return from_operand(f, 0, BIT(f->reg));
	case 0x8d:
		return compute(f->address_registers, BIT(f->reg));
	case 0xb8 ... 0xbf:
		return compute(0, BIT((f->opcode & 7) | (f->rex & 1) << 3));
	case 0x190 ... 0x19f: /* setcc */
		return to_operand(f, 0);
	case 0xc0 ... 0xc1: /* shifts */
	case 0xd0 ... 0xd1:
		return to_operand(f, BIT(f->rm));
	case 0xff: /* inc and dec */
		return extension <= 1 ? to_operand(f, BIT(f->rm)) : work;
	case 0x90:
		if (f->rex & 1)
			return work;
		return code[0] == REP_PREFIX ? (struct operation){ .kind = OPERATION_PAUSE }
					     : compute(0, 0);
	case 0x98:
	case 0x11f: /* no-ops */
		return compute(0, 0);
	case 0x1ae: /* fences; with a prefix, others */
		return f->mod == 3 && extension >= 5 && !f->prefix_count ? compute(0, 0) : work;
	default:
		return work;
	}
}

static struct operation flow(enum operation_kind kind, const struct x86_fields *f)
{
	return (struct operation){ .kind = kind, .distance = f->size_bytes + f->immediate };
}

static bool moves_constant_vector(const struct x86_fields *f)
{
	if (f->opcode == 0x110 || f->opcode == 0x128 || f->opcode == 0x16f)
		return f->is_rip_relative;
	return (f->opcode == 0x111 || f->opcode == 0x129 || f->opcode == 0x17f) && f->base == RSP;
}

static struct operation classify(const struct x86_fields *f, const uint8_t *code)
{
	if (moves_constant_vector(f))
		return (struct operation){ .kind = OPERATION_PREPARE };
	if (f->is_vector)
		return work;
	switch (f->opcode) {
	case 0x70 ... 0x7f:
	case 0x180 ... 0x18f:
		return flow(OPERATION_BRANCH, f);
	case 0xe9:
	case 0xeb:
		return flow(OPERATION_JUMP, f);
	case 0xe8:
		return flow(OPERATION_CALL, f);
	case 0xc2 ... 0xc3: /* returns, traps, and the loops that count in rcx */
	case 0xca ... 0xcf:
	case 0xe0 ... 0xe3:
	case 0xf4:
	case 0x10b:
		return (struct operation){ .kind = OPERATION_STOP };
	case 0xff:
		if ((f->reg & 7) >= 2 && (f->reg & 7) <= 5)
			return (struct operation){ .kind = (f->reg & 7) == 2 ? OPERATION_CALL
									     : OPERATION_STOP };
		return plain_operation(f, code);
	default:
		return plain_operation(f, code);
	}
}

static struct operation decode(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	struct x86_fields fields;

	if (!x86_read_fields(code, &fields))
		return (struct operation){ .kind = OPERATION_STOP };
	struct operation operation = classify(&fields, code);

	operation.size_bytes = fields.size_bytes;
	return operation;
}

/*
 * The same two bytes also end `mov %rsi, %rbx; nop`. Decoding that starts amid an instruction falls
 * into step within a few, so a run-up tells the two apart.
 */
static bool follows_pause(const uint8_t *code)
{
	const uint8_t *at = code - RUN_UP_BYTES, *pause = code - 2;

	if (pause[0] != REP_PREFIX || pause[1] != 0x90)
		return false;
	while (at < pause)
		at += decode(at).size_bytes ?: 1;
	return at == pause;
}

const struct instruction_set x86_instructions = {
	.decode = decode,
	.follows_pause = follows_pause,
	.call_bytes = 5,
};

#endif
