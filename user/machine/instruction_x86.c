/* What an x86-64 instruction does to the stack and to the flow of control. */
#include "machine/instruction.h"
#include "machine/x86_fields.h"

#if defined(__x86_64__)

static struct instruction moves(enum effect effect, int encoded, int slot, int sp_change)
{
	static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return (struct instruction){
		.effect = effect,
		.slot = slot,
		.sp_change = sp_change,
		.count = 1,
		.registers = { encoded < 8 ? dwarf_numbers[encoded] : encoded },
	};
}

static struct instruction plain(enum effect effect, int64_t sp_change)
{
	return (struct instruction){ .effect = effect, .sp_change = sp_change };
}

/* Instructions with a ModRM, any of which might write the stack pointer. */
static struct instruction classify_operands(const struct x86_fields *f)
{
	bool wide = f->rex & 8, to_rm = f->opcode == 0x89, to_reg = f->opcode == 0x8b;
	bool is_arithmetic = f->opcode < 0x40 || f->opcode == 0x87 || f->opcode == 0x8d || to_reg;

	if (!wide)
		return plain(EFFECT_NONE, 0);
	if ((to_rm || to_reg) && f->base == RSP && f->reg != RSP)
		return moves(to_rm ? EFFECT_SAVE : EFFECT_RESTORE, f->reg, f->displacement, 0);
	if (to_rm && f->mod == 3 && f->reg == RSP && f->rm == RBP)
		return plain(EFFECT_SET_FRAME, 0);
	if (f->opcode == 0x8d && f->reg == RSP && f->base == RSP)
		return plain(EFFECT_NONE, f->displacement);
	if ((f->opcode == 0x8d && f->reg == RSP && f->base == RBP) ||
	    (to_rm && f->mod == 3 && f->reg == RBP && f->rm == RSP))
		return (struct instruction){ .effect = EFFECT_LEAVE, .slot = f->displacement };
	if ((f->opcode == 0x81 || f->opcode == 0x83) && f->mod == 3 && f->rm == RSP &&
	    (f->reg == 0 || f->reg == 5))
		return plain(EFFECT_NONE, f->reg ? -f->immediate : f->immediate);
	if (f->opcode >= 0x38 && f->opcode <= 0x3b)
		return plain(EFFECT_NONE, 0);
	bool writes_reg = is_arithmetic && ((f->opcode & 2) || f->opcode == 0x8d);

	return plain((writes_reg ? f->reg == RSP : f->mod == 3 && f->rm == RSP) ? EFFECT_UNKNOWN
										: EFFECT_NONE,
		     0);
}

static struct instruction classify(const struct x86_fields *f, const uint8_t *next)
{
	int in_opcode = (f->opcode & 7) | (f->rex & 1) << 3;
	struct instruction leave = moves(EFFECT_LEAVE, RBP, 0, WORD_BYTES);

	if (f->is_vector)
		return plain(EFFECT_NONE, 0);
	switch (f->opcode) {
	case 0x8f:	    /* pop to memory */
	case 0x9c ... 0x9d: /* pushf and popf */
	case 0xc2:	    /* other returns, `enter` and traps */
	case 0xc8:
	case 0xca ... 0xcf:
	case 0xf4:
	case 0x10b:
	case 0x1b9:
	case 0x1ff:
	case 0x1a0 ... 0x1a1: /* pushes and pops of fs and gs */
	case 0x1a8 ... 0x1a9:
		return plain(EFFECT_UNKNOWN, 0);
	case 0x50 ... 0x57:
		return moves(EFFECT_SAVE, in_opcode, -WORD_BYTES, -WORD_BYTES);
	case 0x58 ... 0x5f:
		return moves(in_opcode == RSP ? EFFECT_UNKNOWN : EFFECT_RESTORE, in_opcode, 0,
			     WORD_BYTES);
	case 0x68:
	case 0x6a:
		return plain(EFFECT_NONE, -WORD_BYTES);
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return plain(EFFECT_BRANCH, 0);
	case 0xe9:
	case 0xeb:
		return plain(EFFECT_JUMP, 0);
	case 0xe8:
		return plain(EFFECT_CALL, 0);
	case 0xc3:
		return plain(EFFECT_RETURN, 0);
	case 0xc9:
		return leave;
	case 0x105: /* a system call, then `hlt` */
		return plain(*next == 0xf4 ? EFFECT_END_THREAD : EFFECT_NONE, 0);
	case 0xff:
		/* A jump through the GOT is a tail call; any other may be a switch. */
		if (f->reg == 4 && f->mod == 3)
			return plain(EFFECT_JUMP_BY_REGISTER, 0);
		if (f->reg == 4)
			return plain(f->mod == 0 && f->rm == RBP ? EFFECT_RETURN : EFFECT_UNKNOWN,
				     0);
		return plain(f->reg == 2 ? EFFECT_CALL : EFFECT_NONE,
			     f->reg == 6 ? -WORD_BYTES : 0);
	default:
		return classify_operands(f);
	}
}

struct instruction instruction_decode(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	struct x86_fields fields;

	if (!x86_read_fields(code, &fields))
		return plain(EFFECT_UNKNOWN, 0);
	struct instruction instruction = classify(&fields, code + fields.size_bytes);

	instruction.size_bytes = fields.size_bytes;
	instruction.distance = fields.immediate;
	return instruction;
}

/* glibc: `test %rax, %rax; jl error; jz child; ret`. musl: `test; jnz parent; xor %ebp, %ebp`. */
bool follows_clone(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	for (int at = 0; at < 6; at++)
		if (code[at] == 0x74 && code[at + 1] == 1 && code[at + 2] == 0xc3)
			return true;
	return memcmp(code, "\x85\xc0\x75", 3) == 0 && memcmp(code + 4, "\x31\xed", 2) == 0;
}

#endif
