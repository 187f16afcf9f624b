#include "unwind/cursor.h"

#define CACHE_LINE_BYTES 64
#define FETCHED_BYTES 2048

void cursor_begin(struct cursor *cursor, const struct sample_record *sample)
{
	cursor->sample = sample;
	cursor->links = (const void *)((const uint64_t *)(sample + 1) + sample->kernel_frames);
	cursor->stack = (const uint8_t *)(cursor->links + sample->chain_links);
	memcpy(cursor->registers, sample->registers, sizeof(cursor->registers));
	cursor->known = REGISTER_BIT(REGISTER_COUNT) - 1;
	cursor->is_return = false;
	cursor->fetched = 0;
	cursor->other_sp = sample->goroutine_sp;
}

static inline bool read_copied(const struct cursor *cursor, uint64_t address, uint64_t *value)
{
	const struct sample_record *sample = cursor->sample;
	uint64_t offset = address - sample->registers[REGISTER_SP];

	if (offset >= sample->stack_bytes || sample->stack_bytes - offset < WORD_BYTES)
		return false;
	memcpy(value, cursor->stack + offset, WORD_BYTES);
	return true;
}

bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *value)
{
	const struct sample_record *sample = cursor->sample;

	if (read_copied(cursor, address, value))
		return true;
	if (address == sample->registers[REGISTER_SP] - WORD_BYTES && sample->below_sp) {
		*value = sample->below_sp;
		return true;
	}
	for (size_t i = 0; i < sample->chain_links; i++) {
		const struct chain_link *link = &cursor->links[i];

		if (address == link->address || address == link->address + WORD_BYTES) {
			*value = address == link->address ? link->next_address
							  : link->return_address;
			return true;
		}
	}
	return false;
}

static bool restore(const struct cursor *cursor, const struct location *location, uint64_t cfa,
		    uint64_t *value)
{
	uint64_t address = cfa + location->offset;
	bool is_value = false;

	if (location->kind == LOCATION_REGISTER) {
		if (!cursor_register(cursor, location->base, value))
			return false;
		*value += location->offset;
		return true;
	}
	if (location->kind == LOCATION_EXPRESSION &&
	    !cursor_evaluate(cursor, location, cfa, &address, &is_value))
		return false;
	*value = address;
	if (is_value || cursor_read(cursor, address, value))
		return true;
	/* Compilers do not say when an epilogue pops a register: its slot is then below the stack.
	 */
	return !cursor->is_return && location->target != REGISTER_PC &&
	       address < cursor->registers[REGISTER_SP] &&
	       cursor_register(cursor, location->target, value);
}

static bool find_cfa(const struct cursor *cursor, const struct rule *rule, uint64_t *cfa)
{
	bool is_value;

	/* A step by frame pointer lost the stack pointer. The next frame record gives it back. */
	if (!FRAME_POINTER_GIVES_SP && !(cursor->known & REGISTER_BIT(REGISTER_SP))) {
		const struct location *record = rule_frame_record(rule);

		if (!record || !cursor_register(cursor, REGISTER_FP, cfa))
			return false;
		*cfa -= record->offset;
		return true;
	}
	return rule->cfa.kind == LOCATION_REGISTER
		       ? restore(cursor, &rule->cfa, 0, cfa)
		       : cursor_evaluate(cursor, &rule->cfa, 0, cfa, &is_value);
}

/* A function that still has its frame at the jump, as in a switch, implies a misaligned call. */
bool cursor_can_follow(const struct cursor *cursor, const struct rule *rule)
{
	uint64_t cfa;

	if (rule->kind == RULE_TAIL_CALL)
		return find_cfa(cursor, rule, &cfa) && cfa % CALL_ALIGNMENT_BYTES == 0;
	if (rule->kind == RULE_SWITCH) /* with no frame of its own, a step by that would skip one */
		return cursor->other_sp || cursor->sample->flags & SAMPLE_ON_GOROUTINE ||
		       !rule_frame_record(rule);
	return rule->kind != RULE_UNKNOWN;
}

/* Where a frame lies is known only from the one below, so each would wait for memory in turn. */
static void fetch_ahead(struct cursor *cursor, uint64_t cfa)
{
	uint64_t offset = cfa - cursor->sample->registers[REGISTER_SP];
	uint64_t end = MIN(offset + FETCHED_BYTES, cursor->sample->stack_bytes);

	for (cursor->fetched = MAX(cursor->fetched, offset); cursor->fetched < end;
	     cursor->fetched += CACHE_LINE_BYTES)
		__builtin_prefetch(cursor->stack + cursor->fetched);
}

bool cursor_step(struct cursor *cursor, const struct rule *rule)
{
	uint64_t registers[REGISTER_COUNT], cfa;
	uint64_t known = (cursor->known & CALLEE_SAVED_REGISTERS) | REGISTER_BIT(REGISTER_SP);

	if (rule->kind == RULE_SWITCH && !(cursor->sample->flags & SAMPLE_ON_GOROUTINE)) {
		if (!cursor->other_sp)
			return false;
		cursor->registers[REGISTER_SP] = cursor->other_sp;
		cursor->other_sp = 0;
	}
	if (rule->kind == RULE_PLANTED || !find_cfa(cursor, rule, &cfa))
		return false;
	fetch_ahead(cursor, cfa);
	memcpy(registers, cursor->registers, sizeof(registers));
	registers[REGISTER_SP] = cfa;
	for (const struct location *at = rule->locations; at < rule->locations + rule->count;
	     at++) {
		if ((at->kind == LOCATION_SAVED &&
		     read_copied(cursor, cfa + at->offset, &registers[at->target])) ||
		    restore(cursor, at, cfa, &registers[at->target]))
			known |= REGISTER_BIT(at->target);
		else
			known &= ~REGISTER_BIT(at->target);
	}
	/* Only an interrupted function can have no frame, and only a signal can change stacks. */
	if (!(known & REGISTER_BIT(REGISTER_PC)) ||
	    (rule->kind != RULE_SIGNAL &&
	     (registers[REGISTER_SP] < cursor->registers[REGISTER_SP] ||
	      (registers[REGISTER_SP] == cursor->registers[REGISTER_SP] && cursor->is_return))))
		return false;
	registers[REGISTER_PC] = code_address(registers[REGISTER_PC]);
	memcpy(cursor->registers, registers, sizeof(registers));
	cursor->known = known;
	cursor->is_return = rule->kind != RULE_SIGNAL;
	return true;
}

bool cursor_step_by_frame_pointer(struct cursor *cursor)
{
	uint64_t record, next, return_address;

	if (!cursor_register(cursor, REGISTER_FP, &record) || record % WORD_BYTES ||
	    (record < cursor->registers[REGISTER_SP] &&
	     !(cursor->sample->flags & SAMPLE_SPANS_STACKS)) ||
	    !cursor_read(cursor, record, &next) ||
	    !cursor_read(cursor, record + WORD_BYTES, &return_address))
		return false;
	cursor->registers[REGISTER_FP] = next;
	cursor->registers[REGISTER_SP] = record + sizeof(next) + sizeof(return_address);
	cursor->registers[REGISTER_PC] = code_address(return_address);
	cursor->known = REGISTER_BIT(REGISTER_FP) | REGISTER_BIT(REGISTER_PC) |
			(FRAME_POINTER_GIVES_SP ? REGISTER_BIT(REGISTER_SP) : 0);
	cursor->is_return = true;
	return true;
}
