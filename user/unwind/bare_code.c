/*
 * The start-up stubs of every program, some linkers' PLTs and all of musl have neither CFI nor
 * frame pointers. But a function must undo its frame before it returns. So we follow its
 * instructions from the sampled one to a return, and note how far the stack pointer moves and
 * where registers are restored from. Any path will do, since all of them must agree.
 *
 * A path that runs on past a call that never returns ends in some other function. It gives itself
 * away, since it implies a stack that was misaligned at the call.
 */
#include "unwind/bare_code.h"

#include <unistd.h>

#include "machine/instruction.h"

/* Together they hold the search for one address to a fraction of a millisecond. */
#define MAX_INSTRUCTIONS 4096
#define MAX_OPEN_BRANCHES 64
#define WINDOW_BYTES 1024

#define MAX_FRAME_BYTES ((int64_t)(64 * MIB))
#define NO_SLOT INT64_MIN

/* Stack positions count from the stack pointer at the sampled instruction. */
struct path {
	uint64_t file_offset;
	int64_t sp;
	int64_t frame; /* where the frame pointer points, if the path has set it */
	int64_t call_sp;
	bool has_frame;
	bool has_call;
	bool link_lost;	   /* a call has overwritten the link register, if there is one */
	int64_t link_slot; /* where the path itself put that before, or NO_SLOT */
	uint64_t saved;	   /* registers that the path itself stores, and so were not saved yet */
	uint64_t restored;
	int32_t slots[REGISTER_COUNT];
	int32_t saved_slots[REGISTER_COUNT];
};

struct search {
	int fd;
	uint64_t window_offset;
	size_t window_bytes;
	uint8_t window[WINDOW_BYTES + MAX_INSTRUCTION_BYTES];
	GHashTable *seen; /* branches and jumps, by file offset */
	struct path open[MAX_OPEN_BRANCHES];
	size_t open_count;
	int budget;
};

static const uint8_t *code_at(struct search *search, uint64_t file_offset)
{
	if (file_offset - search->window_offset >= search->window_bytes) {
		memset(search->window, 0, sizeof(search->window));
		ssize_t got = pread(search->fd, search->window, sizeof(search->window),
				    (off_t)file_offset);

		if (got <= 0)
			return NULL;
		search->window_offset = file_offset;
		search->window_bytes = MIN(got, WINDOW_BYTES);
	}
	return search->window + (file_offset - search->window_offset);
}

/* Only a path that runs on past a call that never returns can end with the link register lost. */
static void track_link(struct path *path, enum effect effect, int number, int64_t slot)
{
	uint64_t link = REGISTER_BIT(number) & LINK_REGISTERS;

	if (link && effect == EFFECT_SAVE && !path->link_lost)
		path->link_slot = slot;
	else if (link && effect == EFFECT_RESTORE)
		path->link_lost = (path->saved & link) && slot != path->link_slot;
}

/* False if the path loses track of the stack pointer. */
static bool track_stack(struct path *path, const struct instruction *instruction)
{
	int64_t slot = path->sp + instruction->slot;

	if (instruction->effect == EFFECT_LEAVE) {
		if (!path->has_frame)
			return false;
		slot = path->sp = path->frame + instruction->slot;
	} else if (instruction->effect == EFFECT_SET_FRAME) {
		path->has_frame = true;
		path->frame = path->sp;
	} else if (instruction->effect == EFFECT_CALL && !path->has_call) {
		path->has_call = true;
		path->call_sp = path->sp;
	}
	path->link_lost |= instruction->effect == EFFECT_CALL;
	for (int i = 0; i < instruction->count; i++, slot += WORD_BYTES) {
		int number = instruction->registers[i];

		track_link(path, instruction->effect, number, slot);
		if (instruction->effect == EFFECT_SAVE) {
			path->saved |= REGISTER_BIT(number);
			path->saved_slots[number] = (int32_t)slot;
		} else if (!(path->saved & REGISTER_BIT(number)) ||
			   (slot >= 0 && instruction->sp_change > 0 &&
			    slot != path->saved_slots[number])) {
			path->restored |= REGISTER_BIT(number);
			path->slots[number] = (int32_t)slot;
		}
	}
	path->sp += instruction->sp_change;
	return ABS(path->sp) < MAX_FRAME_BYTES;
}

/* Follows a path as far as it can, and gives the effect that ends it. */
static enum effect follow(struct search *search, struct path *path)
{
	for (const uint8_t *code;
	     search->budget-- > 0 && (code = code_at(search, path->file_offset));) {
		struct instruction instruction = instruction_decode(code);
		enum effect effect = instruction.effect;

		if (effect == EFFECT_UNKNOWN || effect == EFFECT_RETURN ||
		    effect == EFFECT_END_THREAD || effect == EFFECT_JUMP_BY_REGISTER)
			return effect;
		if (!track_stack(path, &instruction))
			break;
		path->file_offset += instruction.size_bytes;
		if (effect != EFFECT_BRANCH && effect != EFFECT_JUMP)
			continue;
		if (!g_hash_table_add(search->seen, GSIZE_TO_POINTER(path->file_offset)))
			break;
		if (effect == EFFECT_JUMP) {
			path->file_offset += instruction.distance;
		} else if (search->open_count < MAX_OPEN_BRANCHES) {
			search->open[search->open_count] = *path;
			search->open[search->open_count++].file_offset += instruction.distance;
		}
	}
	return EFFECT_UNKNOWN;
}

/* Adds where the return address is at the end of a path, if the path is credible. */
static bool add_return(const struct path *path, int64_t *frame_bytes, struct rule *rule)
{
#ifdef REGISTER_LINK
	*frame_bytes = path->sp;
	if (path->link_lost)
		return false;
	if (path->restored & REGISTER_BIT(REGISTER_LINK))
		rule_add_saved(rule, REGISTER_PC, path->slots[REGISTER_LINK] - (int)*frame_bytes);
	else
		rule_add_link(rule);
#else
	*frame_bytes = path->sp + WORD_BYTES;
	if (path->has_call && (*frame_bytes - path->call_sp) % CALL_ALIGNMENT_BYTES)
		return false;
	rule_add_saved(rule, REGISTER_PC, -WORD_BYTES);
#endif
	return true;
}

static bool make_rule(const struct path *path, struct rule *rule)
{
	int64_t frame_bytes;

	if (path->sp < 0 || !add_return(path, &frame_bytes, rule))
		return false;
	rule_set_frame(rule, RULE_CALL, (int)frame_bytes);
	for (int number = 0; number < REGISTER_PC; number++)
		if (path->restored & CALLEE_SAVED_REGISTERS & REGISTER_BIT(number))
			rule_add_saved(rule, number, path->slots[number] - (int)frame_bytes);
	return true;
}

void bare_code_rule(int fd, uint64_t file_offset, bool is_return, struct rule *rule)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct search search = { .fd = fd, .seen = seen, .budget = MAX_INSTRUCTIONS };
	const uint8_t *code = code_at(&search, file_offset);
	bool is_clone = code && !is_return && follows_clone(code);
	struct path jump = { .sp = -1 };

	search.open[search.open_count++] = (struct path){ .file_offset = file_offset,
							  .has_call = is_return,
							  .link_lost = is_return,
							  .link_slot = NO_SLOT };
	while (search.open_count) {
		struct path path = search.open[--search.open_count];
		enum effect end = follow(&search, &path);

		if (end == EFFECT_RETURN && make_rule(&path, rule)) {
			rule->kind = is_clone ? RULE_CLONE : RULE_CALL;
			return;
		}
		if (end == EFFECT_JUMP_BY_REGISTER && path.sp > jump.sp)
			jump = path;
		/* Only the code that starts a thread goes straight from a call to ending it. */
		if (end == EFFECT_END_THREAD && is_return && g_hash_table_size(seen) == 0 &&
		    path.sp == 0 && path.file_offset - file_offset < MAX_INSTRUCTION_BYTES / 2) {
			rule->kind = RULE_OUTERMOST;
			return;
		}
	}
	if (make_rule(&jump, rule))
		rule->kind = RULE_TAIL_CALL;
	rule->may_lack_frame = true;
}

bool sigreturn_rule(int fd, uint64_t file_offset, struct rule *rule)
{
	enum {
		CODE_BYTES = sizeof(SIGRETURN_CODE) - 1,
		FIRST_BYTES = CODE_BYTES - SYSCALL_BYTES
	};
	char code[FIRST_BYTES + CODE_BYTES] = { 0 };

	/* The offset may be that of either of the two instructions. */
	if (pread(fd, code, sizeof(code), (off_t)(file_offset - FIRST_BYTES)) < CODE_BYTES ||
	    (memcmp(code, SIGRETURN_CODE, CODE_BYTES) != 0 &&
	     memcmp(code + FIRST_BYTES, SIGRETURN_CODE, CODE_BYTES) != 0))
		return false;
	*rule = (struct rule){ .locations = rule->locations };
	rule_set_frame(rule, RULE_SIGNAL, 0);
	for (int number = 0; number < REGISTER_COUNT; number++)
		rule_add_saved(rule, number, signal_frame_offset(number));
	return true;
}
