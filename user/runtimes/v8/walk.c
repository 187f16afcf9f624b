#include "runtimes/v8/walk.h"

#include "base/text.h"
#include "runtimes/frame_pool.h"
#include "runtimes/v8/code.h"

/* Of each kind; some 10 MB together. */
#define MAX_KNOWN (32 * KIB)

/* From a frame pointer. */
#define CONTEXT_AT (-1L * WORD_BYTES)
#define FUNCTION_AT (-2L * WORD_BYTES)

/* These only run the function whose frame it is. */
#define INTERPRETER                                                                                \
	"Builtins_*Handler Builtins_InterpreterEnt* Builtins_Baseline* Builtins_Call_Receiver* "   \
	"Builtins_CallFunction_* Builtins_InterpreterPushArgs*"

struct function {
	int64_t shared;
	uint32_t epoch;
	uint64_t scope;		 /* which tells it from a later one at its address */
	struct frame *frames[2]; /* by whether it is inlined; NULL if it is no function */
};

struct script_site {
	int64_t address;
	uint32_t epoch;
	struct v8_code code;
};

struct script_walk {
	struct v8_heap heap;
	struct frame_pool *pool;
	GHashTable *functions;
	GHashTable *sites;
	uint32_t epoch;
};

struct script_walk *script_walk_create(const struct v8_heap *heap)
{
	struct script_walk *walk = g_new(struct script_walk, 1);

	*walk = (struct script_walk){ .heap = *heap,
				      .pool = frame_pool_create(),
				      .functions = keyed_table(g_free),
				      .sites = keyed_table(g_free) };
	return walk;
}

void script_walk_destroy(struct script_walk *walk)
{
	g_hash_table_unref(walk->functions);
	g_hash_table_unref(walk->sites);
	frame_pool_destroy(walk->pool);
	g_free(walk);
}

/* As a batch begins, no sample has frames of the pool. */
static void make_room(struct script_walk *walk)
{
	if (walk->epoch == walk->heap.memory->epoch)
		return;
	walk->epoch = walk->heap.memory->epoch;
	if (g_hash_table_size(walk->sites) > MAX_KNOWN)
		g_hash_table_remove_all(walk->sites);
	if (g_hash_table_size(walk->functions) <= MAX_KNOWN && !frame_pool_is_full(walk->pool))
		return;
	g_hash_table_remove_all(walk->functions);
	frame_pool_destroy(walk->pool);
	walk->pool = frame_pool_create();
}

static void check_function(struct script_walk *walk, struct function *function)
{
	const struct v8_heap *heap = &walk->heap;
	uint64_t scope = v8_field(heap, function->shared, heap->layout.of[V8_SHARED_NAME]);
	g_autofree char *name = NULL;
	g_autofree char *script = NULL;

	function->epoch = heap->memory->epoch;
	if (function->frames[0] && scope == function->scope)
		return;
	function->scope = scope;
	v8_function_names(heap, function->shared, &name, &script);
	for (int inlined = 0; inlined < 2; inlined++) {
		struct frame frame = { .kind = inlined ? FRAME_INLINED : FRAME_JIT,
				       .name = name,
				       .source = script };

		function->frames[inlined] = name ? frame_pool_get(walk->pool, &frame) : NULL;
	}
}

static struct frame *function_frame(struct script_walk *walk, uint64_t shared, bool inlined)
{
	struct function *function =
		keyed_get(walk->functions, (int64_t)(v8_address(shared) + 1), sizeof(*function));

	if (memory_may_differ(walk->heap.memory, function->epoch))
		check_function(walk, function);
	return function->frames[inlined];
}

/* As BPF read it at the sample; or else from where the function was then. 0 in V8's own frames. */
static uint64_t shared_in_frame(const struct script_walk *walk, const struct cursor *cursor)
{
	const struct sample_record *sample = cursor->sample;
	const struct script_frame *sent = script_frames_of(sample);
	uint64_t fp, context, function;

	if (!cursor_register(cursor, REGISTER_FP, &fp) ||
	    fp + FUNCTION_AT < cursor->registers[REGISTER_SP] ||
	    !cursor_read(cursor, fp + CONTEXT_AT, &context) ||
	    !cursor_read(cursor, fp + FUNCTION_AT, &function) || !v8_is_pointer(context & function))
		return 0;
	for (size_t i = 0; sample->flags & SAMPLE_V8_FRAMES && i < sample->script_frames; i++)
		if (sample->registers[REGISTER_SP] + sent[i].entry_height == fp)
			return sent[i].code_id;
	return v8_field(&walk->heap, function, walk->heap.layout.of[V8_FUNCTION_SHARED]) ?: 1;
}

static void add_inlined(struct script_walk *walk, uint64_t address, uint64_t own, GPtrArray *frames)
{
	struct script_site *site = keyed_get(walk->sites, (int64_t)address, sizeof(*site));

	if (memory_may_differ(walk->heap.memory, site->epoch) &&
	    !v8_code_is_there(&walk->heap, &site->code))
		v8_code_at(&walk->heap, address, &site->code);
	site->epoch = walk->heap.memory->epoch;
	for (size_t i = 0; i < site->code.inlined_count; i++) {
		struct frame *frame = function_frame(walk, site->code.inlined[i] ?: own, true);

		if (frame)
			g_ptr_array_add(frames, frame);
		else /* it has moved, so the site is to be read again */
			site->code.stream = 0;
	}
}

/* A leaf of V8's own that has made no frame was called from the code of the frame that we have. */
static uint64_t address_in_frame(const struct cursor *cursor, const struct frame *builtin)
{
	uint64_t address = cursor->registers[REGISTER_PC];

	if (!builtin)
		return address - cursor->is_return;
	if (cursor->is_return)
		return 0;
#ifdef REGISTER_LINK
	return cursor->registers[REGISTER_LINK] - 1;
#else
	return cursor_read(cursor, cursor->registers[REGISTER_SP], &address) ? address - 1 : 0;
#endif
}

bool script_walk_frames(struct script_walk *walk, const struct cursor *cursor,
			struct frame *builtin, GPtrArray *frames)
{
	make_room(walk);
	uint64_t shared = shared_in_frame(walk, cursor);
	struct frame *function = shared ? function_frame(walk, shared, false) : NULL;
	bool is_named = builtin && builtin->kind != FRAME_UNNAMED;
	bool is_script = function && function->source;

	if (builtin && (is_named ? !name_matches(builtin->name, INTERPRETER) : !function))
		g_ptr_array_add(frames, builtin);
	if (is_script && (!builtin || (is_named && !name_matches(builtin->name, INTERPRETER))))
		add_inlined(walk, address_in_frame(cursor, builtin), shared, frames);
	if (is_script || (function && !is_named))
		g_ptr_array_add(frames, function);
	else if (shared && !function)
		g_ptr_array_add(frames,
				frame_pool_get(walk->pool, &(struct frame){ .kind = FRAME_UNNAMED,
									    .name = "[anon]" }));
	return builtin || shared;
}
