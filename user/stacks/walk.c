#include "stacks/walk.h"

#include "stacks/module.h"
#include "unwind/cursor.h"

/* More than fit in any stack that we copy, even with inlined ones. */
#define MAX_FRAMES (256 * KIB)

/* Return addresses that are still in registers. Every other takes a word of the sample. */
#define MAX_UNSAVED_RETURNS 4

/* Many trails are kept at once for walk_known_code(), so each must stay small. */
#define MAX_KNOWN_FRAMES 1024

/* A loader that is run as a program drops its own arguments, and so starts a little higher. */
#define MAX_DROPPED_ARGUMENT_BYTES 64

/* The frame of musl's outermost functions, which never return and so never undo it. */
#define MAX_ENDLESS_FRAME_WORDS 8

/* Most frames are far smaller, and each word costs a look-up. */
#define MAX_SEARCHED_FRAME_BYTES 1024

/* One sample on its way up. */
struct walk {
	struct terrain *terrain;
	struct trail *trail;
	bool only_known; /* see walk_known_code() */
	bool met_unknown;
	struct image *image;
	int64_t time_ns;
	struct cursor cursor;

	/* Most callers are in the same mapping as their callee. */
	struct mapping *mapping;
	struct module *module; /* of that mapping, if it has a file */
};

static void loose_frame_destroy(void *data)
{
	struct frame *frame = data;

	g_free((char *)frame->name);
	g_free((char *)frame->module);
	g_free(frame);
}

GHashTable *loose_frames_create(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, loose_frame_destroy);
}

void trail_begin(struct trail *trail)
{
	if (!trail->frames)
		trail->frames = g_ptr_array_new();
	g_ptr_array_set_size(trail->frames, 0);
	trail->sp_count = trail->place_count = 0;
}

void trail_clear(struct trail *trail)
{
	g_clear_pointer(&trail->frames, g_ptr_array_unref);
	g_clear_pointer(&trail->sps, g_free);
}

static uint64_t file_offset_of(const struct mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

/* The kernel calls memory with no file `//anon`, `/dev/zero` or `/memfd:NAME`. */
static bool is_file_path(const char *path)
{
	return path[0] == '/' && path[1] != '/' && !g_str_has_prefix(path, "/memfd:") &&
	       !g_str_equal(path, "/dev/zero");
}

/* `mapping` may be NULL. Generated code moves about, so its addresses would only split a stack. */
static struct frame *loose_frame(struct terrain *terrain, const struct mapping *mapping,
				 uint64_t address)
{
	const char *path = mapping ? mapping->path : "[unknown]";
	bool is_file = is_file_path(path);
	uint64_t offset = is_file ? file_offset_of(mapping, address) : 0;
	g_autofree char *key = g_strdup_printf("%" PRIx64 " %s", offset, path);
	struct frame *frame = g_hash_table_lookup(terrain->loose_frames, key);

	if (!frame) {
		frame = g_new(struct frame, 1);
		*frame = (struct frame){
			.kind = FRAME_UNNAMED,
			.name = is_file ? unnamed_function(path, offset)
					: g_strdup(path[0] == '[' ? path : "[anon]"),
			.module = is_file ? g_strdup(path) : NULL,
		};
		g_hash_table_insert(terrain->loose_frames, g_steal_pointer(&key), frame);
	}
	return frame;
}

static struct module *module_in(struct walk *walk, struct mapping *mapping)
{
	const struct terrain *terrain = walk->terrain;
	struct mapped_file *file =
		walk->only_known ? mapping_known_file(mapping) : image_file(walk->image, mapping);

	if (!walk->only_known)
		return file ? module_of(file, walk->image, terrain->runtimes, terrain->with_lines)
			    : NULL;
	struct module *module = file ? mapped_file_attachment(file) : NULL;

	walk->met_unknown |= !module;
	return module;
}

/* Makes the mapping that holds the address the walk's present one. False if there is none. */
static bool enter_mapping(struct walk *walk, uint64_t address)
{
	struct mapping *mapping = walk->mapping;

	if (mapping && address >= mapping->start && address < mapping->end)
		return true;
	mapping = walk->mapping = image_find(walk->image, address, walk->time_ns);
	walk->module = mapping ? module_in(walk, mapping) : NULL;
	return mapping != NULL;
}

/* NULL if the address is in no mapping, or in one with no file. */
static const struct site *find_site(struct walk *walk, uint64_t address, bool is_return)
{
	if (!enter_mapping(walk, address - is_return) || !walk->module)
		return NULL;
	const struct site *site = (walk->only_known ? module_known_site : module_site)(
		walk->module, file_offset_of(walk->mapping, address), is_return);

	walk->met_unknown |= !site;
	return site;
}

/* NULL if no runtime knows the code. */
static const struct rule *ask_runtimes(struct walk *walk, uint64_t address, const struct site *site)
{
	struct generated_code code = { .image = walk->image,
				       .time_ns = walk->time_ns,
				       .address = address,
				       .cursor = walk->cursor.sample ? &walk->cursor : NULL,
				       .in_file = site ? site->frames[site->frame_count - 1] : NULL,
				       .is_anonymous = !site && walk->mapping &&
						       walk->mapping->path[0] == '/' &&
						       !is_file_path(walk->mapping->path) };

	return runtimes_add_frames(walk->terrain->runtimes, &code, walk->trail->frames);
}

/* Appends the frames at an address, and gives the way to their caller. */
static const struct rule *add_frames(struct walk *walk, uint64_t address, bool is_return)
{
	const struct site *site = find_site(walk, address, is_return);
	bool may_be_generated = !site || site->rule.is_bare;
	struct trail *trail = walk->trail;

	if (may_be_generated && walk->only_known) {
		walk->met_unknown = true;
		return &unknown_rule;
	}
	const struct rule *rule =
		may_be_generated ? ask_runtimes(walk, address - is_return, site) : NULL;

	if (rule)
		return rule;
	if (!site) {
		g_ptr_array_add(trail->frames,
				loose_frame(walk->terrain, walk->mapping, address - is_return));
		return &unknown_rule;
	}
	for (size_t i = 0; i < site->frame_count; i++) {
		g_ptr_array_add(trail->frames, site->frames[i]);
		if (trail->place_count < MAX_PLACES)
			trail->places[trail->place_count++] = (struct frame_place){
				.frame = site->frames[i],
				.module = walk->module,
				.file_offset = file_offset_of(walk->mapping, address),
				.is_return = is_return,
			};
	}
	return &site->rule;
}

static bool is_stack_start(const struct cursor *cursor, uint64_t sp)
{
	return sp - cursor->sample->start_stack <= MAX_DROPPED_ARGUMENT_BYTES;
}

/* On arm64 musl jumps to its outermost function, whose frame record is therefore empty. */
static bool has_first_frame_record(const struct cursor *cursor)
{
	uint64_t record, next, return_address;

	return cursor->is_return && cursor_register(cursor, REGISTER_FP, &record) &&
	       record == cursor->registers[REGISTER_SP] &&
	       cursor->sample->start_stack - record <=
		       (uint64_t)MAX_ENDLESS_FRAME_WORDS * WORD_BYTES &&
	       cursor_read(cursor, record, &next) &&
	       cursor_read(cursor, record + WORD_BYTES, &return_address) && !next &&
	       !return_address;
}

static bool is_root(const struct cursor *cursor, const struct rule *rule)
{
	return rule->kind == RULE_OUTERMOST ||
	       (!FRAME_POINTER_GIVES_SP && has_first_frame_record(cursor)) ||
	       (rule->kind == RULE_CLONE && cursor->registers[REGISTER_RESULT] == 0) ||
	       is_stack_start(cursor, cursor->registers[REGISTER_SP]);
}

/* For a function with no rule, takes as its caller only a root, and only one right above it. */
static bool step_to_root(struct walk *walk)
{
	struct cursor *cursor = &walk->cursor;
	uint64_t sp = cursor->registers[REGISTER_SP], word;

	for (int i = 0; i < MAX_ENDLESS_FRAME_WORDS && cursor_read(cursor, sp, &word); i++) {
		const struct site *site = find_site(walk, word, true);

		sp += WORD_BYTES;
		if (site && (site->rule.kind == RULE_OUTERMOST || is_stack_start(cursor, sp))) {
			cursor->registers[REGISTER_SP] = sp;
			cursor->registers[REGISTER_PC] = word;
			cursor->is_return = true;
			return true;
		}
	}
	return false;
}

/*
 * In a function that has made its frame record, the link register is still what the record holds,
 * or else points into the function itself, after its last call.
 */
static bool is_caller_only_in_link(G_GNUC_UNUSED struct walk *walk)
{
#ifdef REGISTER_LINK
	const uint64_t *registers = walk->cursor.registers;
	uint64_t link = code_address(registers[REGISTER_LINK]), recorded;
	const GPtrArray *frames = walk->trail->frames;

	if (walk->cursor.is_return ||
	    !cursor_read(&walk->cursor, registers[REGISTER_FP] + WORD_BYTES, &recorded) ||
	    code_address(recorded) == link)
		return false;
	const struct site *site = find_site(walk, link, true);

	return site && site->frames[site->frame_count - 1] != frames->pdata[frames->len - 1];
#else
	return false;
#endif
}

/*
 * A function that keeps no frame pointer leaves a caller's in the register, and a step by it would
 * skip that caller. The sign is a return address, below the frame record, into a function that is
 * known to keep one. A stale address can only cut the stack short.
 */
static bool is_frame_pointer_a_callers(struct walk *walk)
{
	const struct cursor *cursor = &walk->cursor;
	uint64_t sp = cursor->registers[REGISTER_SP], word;
	uint64_t end = MIN(cursor->registers[REGISTER_FP], sp + MAX_SEARCHED_FRAME_BYTES);

	if (is_caller_only_in_link(walk))
		return true;
	for (; sp < end && cursor_read(cursor, sp, &word); sp += WORD_BYTES) {
		const struct site *site = find_site(walk, code_address(word), true);

		if (site && rule_uses_frame_pointer(&site->rule))
			return true;
	}
	return false;
}

/* The call that ends a signal handler never returns, so what follows it is another function. */
static void back_into_sigreturn(struct walk *walk)
{
	uint64_t *registers = walk->cursor.registers;
	uint64_t call = registers[REGISTER_PC] - SYSCALL_BYTES;

	if (!walk->cursor.sample->kernel_frames)
		return;
	const struct site *site = find_site(walk, call, false);

	if (site && site->rule.kind == RULE_SIGNAL)
		registers[REGISTER_PC] = call;
}

/* Moves to the caller. An address that is in no mapping is no caller. */
static bool step(struct walk *walk, const struct rule *rule)
{
	struct cursor *cursor = &walk->cursor;

	if (cursor_can_follow(cursor, rule)) {
		if (!cursor_step(cursor, rule))
			return false;
	} else {
		struct cursor before = *cursor;

		if ((rule->may_lack_frame && is_frame_pointer_a_callers(walk)) ||
		    !cursor_step_by_frame_pointer(cursor) ||
		    !enter_mapping(walk, cursor->registers[REGISTER_PC] - 1)) {
			*cursor = before;
			if (!cursor->is_return || !step_to_root(walk))
				return false;
		}
	}
	return enter_mapping(walk, cursor->registers[REGISTER_PC] - cursor->is_return);
}

void trail_note_stack_pointer(struct trail *trail, uint64_t sp)
{
	size_t count = trail->frames->len;

	if (count > trail->sp_room) {
		trail->sp_room = 2 * count;
		trail->sps = g_renew(uint64_t, trail->sps, trail->sp_room);
	}
	while (trail->sp_count < count)
		trail->sps[trail->sp_count++] = sp;
}

static bool walk_up(struct walk *walk, const struct sample_record *sample, size_t max_frames)
{
	struct cursor *cursor = &walk->cursor;
	/* This ends a cycle of forged signal frames. */
	size_t steps_left =
		sample->stack_bytes / WORD_BYTES + sample->chain_links + MAX_UNSAVED_RETURNS;

	cursor_begin(cursor, sample);
	back_into_sigreturn(walk);
	do {
		const struct rule *rule =
			add_frames(walk, cursor->registers[REGISTER_PC], cursor->is_return);

		trail_note_stack_pointer(walk->trail, cursor->registers[REGISTER_SP]);
		if (is_root(cursor, rule))
			return true;
		if (sample->flags & SAMPLE_COMPAT || walk->met_unknown || !step(walk, rule))
			return false;
	} while (--steps_left && walk->trail->frames->len < max_frames);
	return false;
}

bool walk_to_root(struct terrain *terrain, const struct sample_record *sample, struct trail *trail)
{
	struct walk walk = { .terrain = terrain,
			     .trail = trail,
			     .time_ns = (int64_t)sample->header.time_ns };

	walk.image = processes_image(terrain->processes, sample->who.pid, walk.time_ns);
	return walk_up(&walk, sample, MAX_FRAMES);
}

bool walk_known_code(struct terrain *terrain, const struct sample_record *sample,
		     struct trail *trail, bool *whole)
{
	struct walk walk = { .terrain = terrain,
			     .trail = trail,
			     .only_known = true,
			     .time_ns = (int64_t)sample->header.time_ns };

	walk.image = processes_known_image(terrain->processes, sample->who.pid, walk.time_ns);
	if (!walk.image)
		return false;
	*whole = walk_up(&walk, sample, MAX_KNOWN_FRAMES);
	return !walk.met_unknown && trail->frames->len < MAX_KNOWN_FRAMES;
}

void walk_one_address(struct terrain *terrain, uint32_t pid, int64_t time_ns, uint64_t address,
		      struct trail *trail)
{
	struct walk walk = { .terrain = terrain,
			     .trail = trail,
			     .image = processes_image(terrain->processes, pid, time_ns),
			     .time_ns = time_ns };

	add_frames(&walk, address, false);
}

bool sample_is_complete(const struct sample_record *sample)
{
	return sizeof(*sample) + sample->kernel_frames * sizeof(uint64_t) +
		       sample->chain_links * sizeof(struct chain_link) + sample->stack_bytes +
		       sample->script_frames * sizeof(struct script_frame) <=
	       sample->header.size_bytes;
}
