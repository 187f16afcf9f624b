/* The walk from a sample's registers to the root of its stack. */
#include "stacks/stacks.h"

#include "stacks/module.h"
#include "unwind/cursor.h"

/* More than fit in any stack that we copy, even with inlined ones. */
#define MAX_FRAMES (256 * KIB)

/* Return addresses that are still in registers. Every other takes a word of the sample. */
#define MAX_UNSAVED_RETURNS 4

#define MAX_LOOSE_FRAMES (16 * KIB)

/* A loader that is run as a program drops its own arguments, and so starts a little higher. */
#define MAX_DROPPED_ARGUMENT_BYTES 64

/* The frame of musl's outermost functions, which never return and so never undo it. */
#define MAX_ENDLESS_FRAME_WORDS 8

/* Most frames are far smaller, and each word costs a look-up. */
#define MAX_SEARCHED_FRAME_BYTES 1024

/* Waiting is seen near the leaf: no library goes deeper than this to do it. */
#define MAX_PLACES 32

/* Where in a file a frame was. */
struct place {
	const struct frame *frame;
	struct module *module;
	uint64_t file_offset;
	bool is_return;
};

struct stacks {
	struct processes *processes;
	struct kernel_names *kernel;
	bool with_lines;
	const struct runtimes *runtimes;
	GHashTable *loose_frames; /* by name: of code in no file that we can read */
	GPtrArray *frames;	  /* leaf first, until the stack is complete */
	uint64_t *sps;		  /* the stack pointer in each frame; zero in the kernel's */
	size_t sp_count, sp_room;
	struct place places[MAX_PLACES]; /* leaf first */
	size_t place_count;
};

/* One sample on its way up. */
struct walk {
	struct stacks *stacks;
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

struct stacks *stacks_create(struct processes *processes, const struct stacks_options *options)
{
	struct stacks *stacks = g_new0(struct stacks, 1);

	stacks->processes = processes;
	stacks->runtimes = options->runtimes;
	stacks->with_lines = options->lines;
	stacks->kernel = kernel_names_create(options->kernel);
	stacks->loose_frames =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, loose_frame_destroy);
	stacks->frames = g_ptr_array_new();
	return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	kernel_names_destroy(stacks->kernel);
	g_hash_table_destroy(stacks->loose_frames);
	g_ptr_array_unref(stacks->frames);
	g_free(stacks->sps);
	g_free(stacks);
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
static struct frame *loose_frame(struct stacks *stacks, const struct mapping *mapping,
				 uint64_t address)
{
	const char *path = mapping ? mapping->path : "[unknown]";
	bool is_file = is_file_path(path);
	uint64_t offset = is_file ? file_offset_of(mapping, address) : 0;
	g_autofree char *key = g_strdup_printf("%" PRIx64 " %s", offset, path);
	struct frame *frame = g_hash_table_lookup(stacks->loose_frames, key);

	if (!frame) {
		frame = g_new(struct frame, 1);
		*frame = (struct frame){
			.kind = FRAME_UNNAMED,
			.name = is_file ? unnamed_function(path, offset)
					: g_strdup(path[0] == '[' ? path : "[anon]"),
			.module = is_file ? g_strdup(path) : NULL,
		};
		g_hash_table_insert(stacks->loose_frames, g_steal_pointer(&key), frame);
	}
	return frame;
}

static void begin_result(struct stacks *stacks)
{
	g_ptr_array_set_size(stacks->frames, 0);
	stacks->sp_count = stacks->place_count = 0;
	if (g_hash_table_size(stacks->loose_frames) >= MAX_LOOSE_FRAMES)
		g_hash_table_remove_all(stacks->loose_frames);
}

/* Makes the mapping that holds the address the walk's present one. False if there is none. */
static bool enter_mapping(struct walk *walk, uint64_t address)
{
	const struct stacks *stacks = walk->stacks;
	struct mapping *mapping = walk->mapping;

	if (mapping && address >= mapping->start && address < mapping->end)
		return true;
	mapping = walk->mapping = image_find(walk->image, address, walk->time_ns);
	struct mapped_file *file = mapping ? image_file(walk->image, mapping) : NULL;

	walk->module =
		file ? module_of(file, walk->image, stacks->runtimes, stacks->with_lines) : NULL;
	return mapping != NULL;
}

/* NULL if the address is in no mapping, or in one with no file. */
static const struct site *find_site(struct walk *walk, uint64_t address, bool is_return)
{
	return enter_mapping(walk, address - is_return) && walk->module
		       ? module_site(walk->module, file_offset_of(walk->mapping, address),
				     is_return)
		       : NULL;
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

	return runtimes_add_frames(walk->stacks->runtimes, &code, walk->stacks->frames);
}

/* Appends the frames at an address, and gives the way to their caller. */
static const struct rule *add_frames(struct walk *walk, uint64_t address, bool is_return)
{
	const struct site *site = find_site(walk, address, is_return);
	const struct rule *rule =
		!site || site->rule.is_bare ? ask_runtimes(walk, address - is_return, site) : NULL;
	struct stacks *stacks = walk->stacks;

	if (rule)
		return rule;
	if (!site) {
		g_ptr_array_add(stacks->frames,
				loose_frame(stacks, walk->mapping, address - is_return));
		return &unknown_rule;
	}
	for (size_t i = 0; i < site->frame_count; i++) {
		g_ptr_array_add(stacks->frames, site->frames[i]);
		if (stacks->place_count < MAX_PLACES)
			stacks->places[stacks->place_count++] = (struct place){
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
	const GPtrArray *frames = walk->stacks->frames;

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

/* For the frames that have been added since the last call. */
static void note_stack_pointer(struct stacks *stacks, uint64_t sp)
{
	size_t count = stacks->frames->len;

	if (count > stacks->sp_room) {
		stacks->sp_room = 2 * count;
		stacks->sps = g_renew(uint64_t, stacks->sps, stacks->sp_room);
	}
	while (stacks->sp_count < count)
		stacks->sps[stacks->sp_count++] = sp;
}

/* Says whether it reached the root. */
static bool add_user_frames(struct stacks *stacks, const struct sample_record *sample)
{
	struct walk walk = { .stacks = stacks, .time_ns = (int64_t)sample->header.time_ns };
	struct cursor *cursor = &walk.cursor;
	/* This ends a cycle of forged signal frames. */
	size_t steps_left =
		sample->stack_bytes / WORD_BYTES + sample->chain_links + MAX_UNSAVED_RETURNS;

	walk.image = processes_image(stacks->processes, sample->who.pid, walk.time_ns);
	cursor_begin(cursor, sample);
	back_into_sigreturn(&walk);
	do {
		const struct rule *rule =
			add_frames(&walk, cursor->registers[REGISTER_PC], cursor->is_return);

		note_stack_pointer(stacks, cursor->registers[REGISTER_SP]);
		if (is_root(cursor, rule))
			return true;
		if (sample->flags & SAMPLE_COMPAT || !step(&walk, rule))
			return false;
	} while (--steps_left && stacks->frames->len < MAX_FRAMES);
	return false;
}

static bool is_complete(const struct sample_record *sample)
{
	return sizeof(*sample) + sample->kernel_frames * sizeof(uint64_t) +
		       sample->chain_links * sizeof(struct chain_link) + sample->stack_bytes +
		       sample->script_frames * sizeof(struct script_frame) <=
	       sample->header.size_bytes;
}

struct stack stacks_resolve(struct stacks *stacks, const struct sample_record *sample)
{
	begin_result(stacks);
	if (!is_complete(sample))
		return (struct stack){ 0 };
	kernel_names_append(stacks->kernel, sample, stacks->frames);
	note_stack_pointer(stacks, 0);
	bool whole = !(sample->flags & SAMPLE_USER) || add_user_frames(stacks, sample);
	struct native_stack native = { .frames = stacks->frames, .sps = stacks->sps };

	whole &= runtimes_merge(stacks->runtimes, sample, &native) != MERGE_CUT;
	struct frame **frames = (struct frame **)stacks->frames->pdata;
	size_t count = stacks->frames->len;

	for (size_t i = 0; i < count / 2; i++) {
		struct frame *leafward = frames[i];

		frames[i] = frames[count - 1 - i];
		frames[count - 1 - i] = leafward;
	}
	return (struct stack){ frames, count, whole };
}

struct site_code stacks_code_in(const struct stacks *stacks, const struct frame *frame)
{
	for (const struct place *at = stacks->places; at < stacks->places + stacks->place_count;
	     at++)
		if (at->frame == frame)
			return module_code(at->module, at->file_offset, at->is_return);
	return (struct site_code){ 0 };
}

const struct frame *stacks_function_at(struct stacks *stacks, uint32_t pid, int64_t time_ns,
				       uint64_t address)
{
	struct walk walk = { stacks, processes_image(stacks->processes, pid, time_ns),
			     .time_ns = time_ns };

	begin_result(stacks);
	add_frames(&walk, address, false);
	return stacks->frames->pdata[stacks->frames->len - 1];
}
