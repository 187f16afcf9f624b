/* The instructions that compilers emit. Any other is EFFECT_UNKNOWN, and has no size. */
#include "machine/instruction.h"

#if defined(__x86_64__)

#define RSP 4
#define RBP 5

/*
 * What follows each opcode. `.` nothing, `b` a byte, `z` a word of the operand size, `v` likewise
 * or 64 bits, `q` 64 bits, `m` a ModRM, `B` and `Z` a ModRM and then `b` or `z`, `?` not handled.
 */
static const char one_byte_forms[] = "mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
				     "mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
				     "????????????????................"
				     "???m????zZbB????bbbbbbbbbbbbbbbb"
				     "BZ?Bmmmmmmmmmm?m....?.....?....."
				     "qqqq....bz......bbbbbbbbvvvvvvvv"
				     "BB?.??BZ?.??.???mmmm????mmmmmmmm"
				     "bbbb????zz?b????????..mm..??..mm";
static const char two_byte_forms[] = "?m???.?????.?m??mmmmmmmmmmmmmmmm"
				     "????????mmmmmmmm?.??????????????"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmBBBBmmm.??????mm"
				     "zzzzzzzzzzzzzzzzmmmmmmmmmmmmmmmm"
				     "??.mBm?????mBmmmmm?m??mmmmBmmmmm"
				     "mmBmBBBm........mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm?";

struct fields {
	int opcode;	/* plus 0x100 times its map: 1 after 0f, 2 after 0f 38, and 3 after 0f 3a */
	bool is_vector; /* it has a VEX or EVEX prefix */
	int rex;
	int mod, reg, rm;
	int base; /* of a memory operand with no index, or -1 */
	int displacement;
	int64_t immediate;
	int size_bytes;
};

static int64_t take_signed(const uint8_t **at, int bytes)
{
	uint64_t value = 0;
	int spare_bits = 64 - 8 * bytes;

	memcpy(&value, *at, bytes);
	*at += bytes;
	return bytes ? (int64_t)(value << spare_bits) >> spare_bits : 0;
}

static void take_modrm(const uint8_t **at, struct fields *f)
{
	int modrm = *(*at)++, base = modrm & 7;
	bool has_index = false;

	f->mod = modrm >> 6;
	f->reg = (modrm >> 3 & 7) | (f->rex & 4) << 1;
	f->rm = base | (f->rex & 1) << 3;
	if (f->mod == 3)
		return;
	if (base == RSP) {
		int sib = *(*at)++;

		base = sib & 7;
		has_index = (sib >> 3 & 7) != RSP || (f->rex & 2);
	}
	bool has_base = f->mod != 0 || base != RBP;

	f->base = has_base && !has_index ? base | (f->rex & 1) << 3 : -1;
	f->displacement = (int)take_signed(at, !has_base || f->mod == 2 ? 4 : f->mod);
}

/* Gives the opcode's form. */
static int take_opcode(const uint8_t **at, struct fields *f)
{
	int first = *(*at)++, map = 0;

	f->is_vector = first == 0xc4 || first == 0xc5 || first == 0x62;
	if (f->is_vector) {
		map = first == 0xc5 ? 1 : **at & 7;
		*at += first == 0x62 ? 3 : first == 0xc4 ? 2 : 1;
	} else if (first == 0x0f) {
		map = **at == 0x38 ? 2 : **at == 0x3a ? 3 : 1;
		*at += map > 1;
	}
	int last = map ? *(*at)++ : first;

	f->opcode = map << 8 | last;
	if (map > 1)
		return map == 3 ? 'B' : 'm';
	int form = (unsigned char)(map ? two_byte_forms : one_byte_forms)[last];

	/* All vector instructions but vzeroupper have a ModRM. */
	return f->is_vector && form != 'B' && last != 0x77 ? 'm' : form;
}

static bool take_fields(const uint8_t *code, struct fields *f)
{
	const uint8_t *at = code;
	int word_bytes = 4;

	for (; at < code + 8 && *at && strchr("\x66\x67\xf0\xf2\xf3\x2e\x3e\x64\x65", *at); at++)
		word_bytes = *at == 0x66 ? 2 : word_bytes;
	f->rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
	word_bytes = f->rex & 8 ? 4 : word_bytes;
	int form = take_opcode(&at, f);

	if (form == 'm' || form == 'B' || form == 'Z')
		take_modrm(&at, f);
	if ((f->opcode == 0xf6 || f->opcode == 0xf7) && (f->reg & 7) == 0)
		form = f->opcode == 0xf6 ? 'b' : 'z';
	if (form == 'b' || form == 'B')
		f->immediate = take_signed(&at, 1);
	else if (form == 'z' || form == 'Z' || form == 'v')
		f->immediate = take_signed(&at, form == 'v' && (f->rex & 8) ? 8 : word_bytes);
	else if (form == 'q')
		at += 8;
	f->size_bytes = (int)(at - code);
	return form != '?';
}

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
static struct instruction classify_operands(const struct fields *f)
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

static struct instruction classify(const struct fields *f, const uint8_t *next)
{
	int in_opcode = (f->opcode & 7) | (f->rex & 1) << 3;
	struct instruction leave = moves(EFFECT_LEAVE, RBP, 0, WORD_BYTES);

	if (f->is_vector)
		return plain(EFFECT_NONE, 0);
	switch (f->opcode) {
	case 0x8f: /* pop to memory, pushf, popf, int3, hlt, ud2 and ud1 */
	case 0x9c ... 0x9d:
	case 0xcc:
	case 0xf4:
	case 0x10b:
	case 0x1b9:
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
	struct fields fields = { .base = -1 };

	if (!take_fields(code, &fields))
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
