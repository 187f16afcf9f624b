/*
 * The kernel's side is arch/arm64/kernel/probes/decode-insn.c. It simulates branches, `adr` and
 * `adrp`, and steps most else. A probe between an exclusive load and its store would make them
 * retry for ever, so no probe is moved past such a load.
 */
#include "machine/probing.h"

#if defined(__aarch64__)

#include <sys/auxv.h>

#define HAS_GUARDED_STACKS (UINT64_C(1) << 32) /* HWCAP_GCS, which older headers lack */

enum role {
	ROLE_COMPUTES, /* into the register in its lowest bits */
	ROLE_STORES,
	ROLE_LOADS_PAIR,
	ROLE_PAD,
	ROLE_BRANCHES,
	ROLE_CALLS, /* or returns */
	ROLE_SWITCHES,
};

/* The first row that fits counts. */
static const struct kind {
	uint32_t mask, value;
	enum role role;
	enum probe_way way;
} kinds[] = {
	{ 0xfc000000, 0x14000000, ROLE_BRANCHES, PROBE_EMULATED },  /* b */
	{ 0xff000010, 0x54000000, ROLE_BRANCHES, PROBE_EMULATED },  /* b.cond */
	{ 0x7c000000, 0x34000000, ROLE_BRANCHES, PROBE_EMULATED },  /* cbz, cbnz, tbz, tbnz */
	{ 0xfc000000, 0x94000000, ROLE_CALLS, PROBE_EMULATED },	    /* bl */
	{ 0xffffffff, 0xd65f03c0, ROLE_CALLS, PROBE_EMULATED },	    /* ret */
	{ 0xfffffc1f, 0xd61f0000, ROLE_SWITCHES, PROBE_NEVER },	    /* br */
	{ 0x1f000000, 0x10000000, ROLE_COMPUTES, PROBE_EMULATED },  /* adr, adrp */
	{ 0xffffffff, 0xd503201f, ROLE_STORES, PROBE_STEPPED },	    /* nop */
	{ 0xffffff3f, 0xd503241f, ROLE_PAD, PROBE_NEVER },	    /* bti */
	{ 0xffffffbf, 0xd503233f, ROLE_PAD, PROBE_NEVER },	    /* paciasp, pacibsp */
	{ 0x1f800000, 0x11000000, ROLE_COMPUTES, PROBE_STEPPED },   /* add, sub */
	{ 0x1f000000, 0x12000000, ROLE_COMPUTES, PROBE_STEPPED },   /* logic, mov */
	{ 0x1e000000, 0x0a000000, ROLE_COMPUTES, PROBE_STEPPED },   /* the same on registers */
	{ 0x3fc00000, 0x39000000, ROLE_STORES, PROBE_STEPPED },	    /* str at an offset */
	{ 0x3fc00000, 0x39400000, ROLE_COMPUTES, PROBE_STEPPED },   /* ldr at an offset */
	{ 0xfe4003e0, 0xa80003e0, ROLE_STORES, PROBE_STEPPED },	    /* stp on the stack */
	{ 0xfe4003e0, 0xa84003e0, ROLE_LOADS_PAIR, PROBE_STEPPED }, /* ldp from it */
	{ 0x3f000000, 0x3d000000, ROLE_STORES, PROBE_NEVER },	    /* vector ldr and str */
	{ 0x1c000000, 0x10000000, ROLE_COMPUTES, PROBE_NEVER },	    /* other arithmetic */
	{ 0x0e000000, 0x0a000000, ROLE_COMPUTES, PROBE_NEVER },
	{ 0x0e000000, 0x0e000000, ROLE_COMPUTES, PROBE_NEVER }, /* floating point and vectors */
};

static unsigned read_register(uint32_t number)
{
	return number < 4		 ? ARGUMENT_BIT(number + 1)
	       : number == REGISTER_LINK ? RETURN_ADDRESS_BIT
					 : 0;
}

struct probing probing_of(const uint8_t code[MAX_INSTRUCTION_BYTES])
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
		bool loads_pair = kind->role == ROLE_LOADS_PAIR;

		if ((word & kind->mask) != kind->value)
			continue;
		return (struct probing){
			.way = kind->way,
			.skips_shadow_stack = kind->role == ROLE_CALLS,
			.is_landing_pad = kind->role == ROLE_PAD,
			.may_be_switch = kind->role == ROLE_SWITCHES,
			.is_plain = kind->role < ROLE_BRANCHES,
			.writes = (loads_pair || kind->role == ROLE_COMPUTES
					   ? read_register(word & 31)
					   : 0) |
				  (loads_pair ? read_register(word >> 10 & 31) : 0),
		};
	}
	return (struct probing){ .way = PROBE_NEVER };
}

bool machine_has_shadow_stacks(void)
{
	return getauxval(AT_HWCAP) & HAS_GUARDED_STACKS;
}

#endif
