#include "machine/x86_fields.h"

#if defined(__x86_64__)

#define MAX_PREFIXES 14
#define LONGEST_BYTES 15
#define PREFIXES "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"

/*
 * What follows each opcode. `.` nothing, `b` a byte, `w` two, `e` three, `z` a word of the operand
 * size, `v` likewise or 64 bits, `j` a jump's 32 bits, `a` an address, `m` a ModRM, `B` and `Z` a
 * ModRM and then `b` or `z`, `?` not handled.
 */
static const char one_byte_forms[] = "mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
				     "mmmmbz??mmmmbz??mmmmbz??mmmmbz??"
				     "????????????????................"
				     "???m????zZbB....bbbbbbbbbbbbbbbb"
				     "BZ?Bmmmmmmmmmmmm..........?....."
				     "aaaa....bz......bbbbbbbbvvvvvvvv"
				     "BBw.??BZe.w..b?.mmmm???.mmmmmmmm"
				     "bbbbbbbbjj?b....?.??..mm......mm";
static const char two_byte_forms[] = "mmmm?.?????.?m.Bmmmmmmmmmmmmmmmm"
				     "????????mmmmmmmm?.?.????????????"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmBBBBmmm.????mmmm"
				     "jjjjjjjjjjjjjjjjmmmmmmmmmmmmmmmm"
				     "...mBmmm..?mBmmmmmmmmmmmmmBmmmmm"
				     "mmBmBBBm........mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm";

static int64_t take_signed(const uint8_t **at, int bytes)
{
	uint64_t value = 0;
	int spare_bits = 64 - 8 * bytes;

	memcpy(&value, *at, bytes);
	*at += bytes;
	return bytes ? (int64_t)(value << spare_bits) >> spare_bits : 0;
}

static void take_modrm(const uint8_t **at, struct x86_fields *f)
{
	int modrm = *(*at)++, base = modrm & 7;
	bool has_index = false;

	f->mod = modrm >> 6;
	f->reg = (modrm >> 3 & 7) | (f->rex & 4) << 1;
	f->rm = base | (f->rex & 1) << 3;
	if (f->mod == 3)
		return;
	f->is_rip_relative = f->mod == 0 && base == RBP;
	if (base == RSP) {
		int sib = *(*at)++;

		base = sib & 7;
		has_index = (sib >> 3 & 7) != RSP || (f->rex & 2);
		f->address_registers = (uint32_t)has_index << ((sib >> 3 & 7) | (f->rex & 2) << 2);
	}
	bool has_base = f->mod != 0 || base != RBP;

	f->address_registers |= (uint32_t)has_base << (base | (f->rex & 1) << 3);
	f->base = has_base && !has_index ? base | (f->rex & 1) << 3 : -1;
	f->displacement = (int)take_signed(at, !has_base || f->mod == 2 ? 4 : f->mod);
}

static int vector_form(int map, int opcode)
{
	switch (map) {
	case 1: /* only vzeroupper and vzeroall have no ModRM */
		return opcode == 0x77 ? '.' : two_byte_forms[opcode] == 'B' ? 'B' : 'm';
	case 2:
	case 5 ... 6:
	case 9:
		return 'm';
	case 3:
	case 8:
		return 'B';
	default:
		return '?';
	}
}

/* Gives the opcode's form. */
static int take_opcode(const uint8_t **at, struct x86_fields *f)
{
	int first = *(*at)++, map = 0;
	bool is_xop = first == 0x8f && (**at & 0x38);

	f->is_vector = first == 0xc4 || first == 0xc5 || first == 0x62 || is_xop;
	if (f->is_vector) {
		map = first == 0xc5 ? 1 : **at & (first == 0x62 ? 7 : 31);
		*at += first == 0x62 ? 3 : first == 0xc5 ? 1 : 2;
	} else if (first == 0x0f) {
		map = **at == 0x38 ? 2 : **at == 0x3a ? 3 : 1;
		*at += map > 1;
	}
	int last = map ? *(*at)++ : first;

	f->opcode = map << 8 | last;
	if (f->is_vector || map > 1)
		return vector_form(map, last);
	return (map ? two_byte_forms : one_byte_forms)[last];
}

/* -1 if processors differ, as they do on a jump with a 16-bit operand. */
static int immediate_bytes(int form, const uint8_t *code, const struct x86_fields *f)
{
	bool is_wide = f->rex & 8, is_short = !is_wide && memchr(code, 0x66, f->prefix_count);

	switch (form) {
	case '.':
	case 'm':
		return 0;
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'j':
		return is_short ? -1 : 4;
	case 'z':
	case 'Z':
	case 'v':
		return form == 'v' && is_wide ? 8 : is_short ? 2 : 4;
	case 'a':
		return memchr(code, 0x67, f->prefix_count) ? 4 : 8;
	default:
		return -1;
	}
}

bool x86_read_fields(const uint8_t code[MAX_INSTRUCTION_BYTES], struct x86_fields *f)
{
	const uint8_t *at = code;

	*f = (struct x86_fields){ .base = -1 };
	while (at < code + MAX_PREFIXES && *at && strchr(PREFIXES, *at))
		at++;
	f->prefix_count = (int)(at - code);
	f->rex = (*at & 0xf0) == 0x40 ? *at++ : 0;
	int form = take_opcode(&at, f);

	if (form == 'm' || form == 'B' || form == 'Z')
		take_modrm(&at, f);
	if ((f->opcode == 0xf6 || f->opcode == 0xf7) && (f->reg & 7) < 2)
		form = f->opcode == 0xf6 ? 'b' : 'z';
	int bytes = immediate_bytes(form, code, f);

	if (bytes < 0)
		return false;
	f->immediate = take_signed(&at, bytes);
	f->size_bytes = (int)(at - code);
	return f->size_bytes <= LONGEST_BYTES;
}

#endif
