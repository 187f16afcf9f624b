/* How to get from a frame to its caller at one address: worked out once, then applied often. */
#pragma once

#include <elfutils/libdw.h>

#include "machine/arch.h"

enum rule_kind {
	RULE_UNKNOWN, /* only the frame pointer is left to try */
	RULE_CALL,
	RULE_SIGNAL, /* the caller was interrupted, perhaps on another stack */
	RULE_CLONE, /* a call in the parent; but the new thread, whose result is 0, has no caller */
	RULE_TAIL_CALL, /* a call, if the jump through a register that lies ahead is no switch */
	RULE_PLANTED,	/* a return address that no call left, as at the base of a fiber */
	RULE_SWITCH, /* a call from the other stack that the sample tells of; else it is unknown */
	RULE_OUTERMOST,
};

enum location_kind {
	LOCATION_SAVED,	     /* in memory, at the CFA plus `offset` */
	LOCATION_REGISTER,   /* the value of register `base`, plus `offset` */
	LOCATION_EXPRESSION, /* `offset` operations */
};

struct location {
	uint8_t kind;
	uint8_t target; /* the caller's register that this gives */
	uint8_t base;
	int32_t offset;
	const Dwarf_Op *operations; /* owned by libdw's CFI */
};

/* The CFA is the caller's stack pointer. Callee-saved registers not listed keep their values. */
struct rule {
	enum rule_kind kind;
	uint16_t count;
	bool is_bare;	     /* no table describes the code, so a runtime may know better */
	bool may_lack_frame; /* unknown, and from a compiler that need not keep frame pointers */
	struct location cfa;
	struct location *locations;
};

static const struct rule unknown_rule = { .kind = RULE_UNKNOWN };

/* Whether a return address with this rule is the start of its code, and not the end of a call. */
static inline bool rule_has_no_call(const struct rule *rule)
{
	return rule->kind == RULE_SIGNAL || rule->kind == RULE_PLANTED;
}

/* Where the frame pointer is saved, if the return address follows it as in a frame record. */
static inline const struct location *rule_frame_record(const struct rule *rule)
{
	const struct location *frame_pointer = NULL, *return_address = NULL;

	for (const struct location *at = rule->locations; at < rule->locations + rule->count;
	     at++) {
		if (at->kind == LOCATION_SAVED && at->target == REGISTER_FP)
			frame_pointer = at;
		if (at->kind == LOCATION_SAVED && at->target == REGISTER_PC)
			return_address = at;
	}
	if (!frame_pointer || !return_address)
		return NULL;
	return return_address->offset == (int64_t)frame_pointer->offset + WORD_BYTES ? frame_pointer
										     : NULL;
}

/* On arm64, GCC counts from the stack pointer even where it keeps a frame pointer. */
static inline bool rule_uses_frame_pointer(const struct rule *rule)
{
	return (rule->cfa.kind == LOCATION_REGISTER && rule->cfa.base == REGISTER_FP) ||
	       (!FRAME_POINTER_GIVES_SP && rule_frame_record(rule));
}

/* `rule->locations` has room for REGISTER_COUNT while a rule is being made. */
static inline void rule_add_saved(struct rule *rule, int target, int offset)
{
	rule->locations[rule->count++] =
		(struct location){ .kind = LOCATION_SAVED, .target = target, .offset = offset };
}

#ifdef REGISTER_LINK
/* The return address is still in the link register. */
static inline void rule_add_link(struct rule *rule)
{
	rule->locations[rule->count++] = (struct location){ .kind = LOCATION_REGISTER,
							    .target = REGISTER_PC,
							    .base = REGISTER_LINK };
}
#endif

static inline void rule_set_frame(struct rule *rule, enum rule_kind kind, int frame_bytes)
{
	rule->kind = kind;
	rule->cfa = (struct location){ .kind = LOCATION_REGISTER,
				       .base = REGISTER_SP,
				       .offset = frame_bytes };
}

/* A rule together with the room to make it in. */
struct made_rule {
	struct rule rule;
	struct location locations[REGISTER_COUNT];
};

static inline struct rule *rule_begin(struct made_rule *made)
{
	made->rule = (struct rule){ .locations = made->locations };
	return &made->rule;
}

/* The walk ends here, short of its root: nothing tells where the return address is. */
static const struct rule dead_end_rule = { .kind = RULE_PLANTED };
