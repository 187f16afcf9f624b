#include "runtimes/hotspot/walk.h"

#include "runtimes/hotspot/frame_shape.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/scopes.h"

/* Some 10 MB. */
#define MAX_SITES (32 * KIB)

/* Of an interpreted frame, in bytes from its frame pointer. */
#define CALLERS_SP_AT (-1L * WORD_BYTES)
#define SP_AT_CALL_AT (-2L * WORD_BYTES)
#define METHOD_AT (-3L * WORD_BYTES)

/* Where the interpreter has those two until it has made the frame. */
#if defined(__aarch64__)
#define METHOD_REGISTER 12
#define CALLERS_SP_REGISTER 19
#else
#define METHOD_REGISTER 3
#define CALLERS_SP_REGISTER 13
#endif

/* One address in the code cache. */
struct java_site {
	int64_t key;
	uint32_t epoch;
	bool is_known;
	struct blob blob;
	struct rule rule;
	GPtrArray *frames; /* leaf first */
};

struct java_walk {
	const struct vm_structs *vm;
	char *library;
	struct code_cache cache;
	struct frame_pool *pool;
	struct methods *methods;
	GHashTable *sites;
	struct made_rule interpreted;
};

static void site_destroy(void *data)
{
	struct java_site *site = data;

	g_clear_pointer(&site->frames, g_ptr_array_unref);
	g_free(site->rule.locations);
	g_free(site);
}

struct java_walk *java_walk_create(const struct vm_structs *vm, const char *library)
{
	struct code_cache cache;

	if (!code_cache_read(&cache, vm) || !vm_get(vm, 0, VM_CALL_STUB_RETURN))
		return NULL;
	struct java_walk *walk = g_new0(struct java_walk, 1);

	walk->vm = vm;
	walk->library = g_strdup(library);
	walk->cache = cache;
	walk->pool = frame_pool_create();
	walk->methods = methods_create(vm, walk->pool);
	walk->sites = keyed_table(site_destroy);
	return walk;
}

void java_walk_destroy(struct java_walk *walk)
{
	g_hash_table_unref(walk->sites);
	methods_destroy(walk->methods);
	frame_pool_destroy(walk->pool);
	g_free(walk->library);
	g_free(walk);
}

bool java_walk_is_full(const struct java_walk *walk)
{
	return g_hash_table_size(walk->sites) > MAX_SITES || frame_pool_is_full(walk->pool);
}

static struct frame *stub_frame(const struct java_walk *walk, const char *name)
{
	return frame_pool_get(
		walk->pool,
		&(struct frame){ .kind = FRAME_NATIVE, .name = name, .module = walk->library });
}

static bool study_method(struct java_walk *walk, struct java_site *site, uint64_t address,
			 bool is_return, struct rule *rule)
{
	const struct blob *blob = &site->blob;
	struct frame *outer = methods_frame(walk->methods, blob->method, false);
	struct inlined_methods inlined;

	if (!outer)
		return false;
	/* A note is for the instruction that ends at its address. */
	inlined_methods_at(walk->vm, blob, address + !is_return, &inlined);
	/* The poll for a safepoint on the way out seems to be a call, but the frame is gone. */
	blob_rule(walk->vm->memory, blob, address,
		  is_return && (inlined.is_exact || !blob->place_count), rule);
	bool in_body = rule->cfa.offset == (int64_t)blob->frame_bytes &&
		       address >= blob->frame_ready && (inlined.is_exact || !is_return);

	for (size_t i = 0; in_body && i < inlined.count; i++) {
		struct frame *frame = methods_frame(walk->methods, inlined.methods[i], true);

		if (!frame)
			return false;
		g_ptr_array_add(site->frames, frame);
	}
	g_ptr_array_add(site->frames, outer);
	return true;
}

static void study_stub(struct java_walk *walk, struct java_site *site, uint64_t address,
		       bool is_return, struct rule *rule)
{
	bool enters_java = address == vm_get(walk->vm, 0, VM_CALL_STUB_RETURN);

	g_ptr_array_add(site->frames,
			stub_frame(walk, enters_java ? "call_stub" : site->blob.name));
	/* The rest of a virtual thread's frames are on the heap. */
	if (is_return && strcasestr(site->blob.name, "continuation"))
		*rule = dead_end_rule;
	else
		blob_rule(walk->vm->memory, &site->blob, address, is_return, rule);
}

static void study(struct java_walk *walk, struct java_site *site, uint64_t address, bool is_return)
{
	struct made_rule made;
	struct rule *rule = rule_begin(&made);

	site->frames = site->frames ? site->frames : g_ptr_array_new();
	g_ptr_array_set_size(site->frames, 0);
	site->is_known = blob_find(&walk->cache, address - is_return, &site->blob);
	if (site->is_known && site->blob.kind == BLOB_METHOD)
		site->is_known = study_method(walk, site, address, is_return, rule);
	else if (site->is_known && site->blob.kind == BLOB_STUB)
		study_stub(walk, site, address, is_return, rule);
	g_free(site->rule.locations);
	site->rule = *rule;
	site->rule.locations = g_memdup2(made.locations, rule->count * sizeof(struct location));
}

static const struct java_site *site_at(struct java_walk *walk, uint64_t address, bool is_return)
{
	struct java_site *site =
		keyed_get(walk->sites, (int64_t)(address << 1 | is_return), sizeof(*site));

	if (memory_may_differ(walk->vm->memory, site->epoch) &&
	    !(site->is_known && blob_is_there(walk->vm, &site->blob)))
		study(walk, site, address, is_return);
	site->epoch = walk->vm->memory->epoch;
	return site->is_known ? site : NULL;
}

/*
 * Between two frames the frame pointer may be that of one far above, which has called compiled
 * code. Such a frame says where its stack pointer was at the call; from JDK 22, in words below it.
 */
static bool is_nearest_frame(const struct cursor *cursor, uint64_t fp)
{
	uint64_t sp_at_call = 0, sp = cursor->registers[REGISTER_SP];

	cursor_read(cursor, fp + SP_AT_CALL_AT, &sp_at_call);
	if ((int64_t)sp_at_call < 0)
		sp_at_call = fp + sp_at_call * WORD_BYTES;
	return !sp_at_call || sp + WORD_BYTES >= sp_at_call ||
	       cursor->registers[CALLERS_SP_REGISTER] == sp_at_call;
}

static const struct rule *add_interpreted(struct java_walk *walk, const struct cursor *cursor,
					  GPtrArray *frames)
{
	struct rule *rule = rule_begin(&walk->interpreted);
	uint64_t fp = 0, method = 0;
	bool has_fp =
		cursor_register(cursor, REGISTER_FP, &fp) && fp >= cursor->registers[REGISTER_SP];
	bool is_begun = !cursor->is_return && fp + METHOD_AT < cursor->registers[REGISTER_SP];
	struct location callers_sp = { .kind = LOCATION_SAVED,
				       .target = REGISTER_SP,
				       .offset = CALLERS_SP_AT - 2L * WORD_BYTES };

	if (has_fp && is_begun) {
		method = cursor->registers[METHOD_REGISTER];
		callers_sp = (struct location){ .kind = LOCATION_REGISTER,
						.target = REGISTER_SP,
						.base = CALLERS_SP_REGISTER };
	} else if (has_fp && (cursor->is_return || is_nearest_frame(cursor, fp))) {
		cursor_read(cursor, fp + METHOD_AT, &method);
	}
	struct frame *frame = methods_frame(walk->methods, method, false);

	g_ptr_array_add(frames, frame ?: stub_frame(walk, "Interpreter"));
	if (!frame)
		return &dead_end_rule;
	rule_set_frame(rule, RULE_CALL, 2 * WORD_BYTES);
	rule->cfa.base = REGISTER_FP;
	rule_add_saved(rule, REGISTER_PC, -WORD_BYTES);
	rule_add_saved(rule, REGISTER_FP, -2 * WORD_BYTES);
	rule->locations[rule->count++] = callers_sp;
	return rule;
}

const struct rule *java_walk_frames(struct java_walk *walk, const struct cursor *cursor,
				    GPtrArray *frames)
{
	uint64_t address = cursor->registers[REGISTER_PC], saved;

	if (!code_heap_of(&walk->cache, address))
		return NULL;
	const struct java_site *site = site_at(walk, address, cursor->is_return);

	/* A frame that is to be interpreted returns to a handler, and keeps its own address. */
	if (site && site->blob.kind == BLOB_METHOD && cursor->is_return &&
	    address >= site->blob.stubs &&
	    cursor_read(cursor, cursor->registers[REGISTER_SP] + site->blob.saved_pc_at, &saved) &&
	    saved > site->blob.code && saved < site->blob.stubs)
		site = site_at(walk, saved, true);
	if (!site) {
		g_ptr_array_add(frames,
				frame_pool_get(walk->pool, &(struct frame){ .kind = FRAME_UNNAMED,
									    .name = "[anon]" }));
		return &dead_end_rule;
	}
	if (site->blob.kind == BLOB_INTERPRETER)
		return add_interpreted(walk, cursor, frames);
	g_ptr_array_extend(frames, site->frames, NULL, NULL);
	return &site->rule;
}
