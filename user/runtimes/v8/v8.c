#include "runtimes/v8/v8.h"

#include "runtimes/finder.h"
#include "runtimes/jit/jit.h"
#include "runtimes/v8/walk.h"

/* A run meets a few builds. */
#define MAX_LAYOUTS 1024

struct build {
	int64_t file_id;
	struct v8_layout layout;
	char *path;
};

static void build_destroy(void *build)
{
	g_free(((struct build *)build)->path);
	g_free(build);
}

static void *create(G_GNUC_UNUSED const struct runtime_options *options)
{
	return keyed_table(build_destroy);
}

static void destroy(void *builds)
{
	g_hash_table_unref(builds);
}

static bool find_walker(void *builds, const struct runtime_file *file, struct walker *walker)
{
	struct v8_layout layout;

	if (!v8_layout_read(file, &layout))
		return false;
	if (g_hash_table_size(builds) >= MAX_LAYOUTS)
		g_hash_table_remove_all(builds);
	struct build *build = keyed_get(builds, file->id, sizeof(*build));

	build->layout = layout;
	build->path = build->path ?: g_strdup(file->path);
	walker->kind = WALKER_V8;
	walker->v8.function_shared = layout.of[V8_FUNCTION_SHARED];
	return true;
}

/* V8 has its builtins in its file, with no unwind tables. In a stripped one that is the only sign.
 */
static bool is_builtin(const struct frame *frame, const struct build *build)
{
	return frame->kind == FRAME_UNNAMED ? g_str_equal(frame->module, build->path)
					    : g_str_has_prefix(frame->name, "Builtins_");
}

static const struct rule *add_frames(void *builds, const struct generated_code *code,
				     GPtrArray *frames)
{
	const struct found_runtime *found =
		code->cursor ? found_runtime(code->image, WALKER_V8) : NULL;
	const struct build *build = found ? keyed_find(builds, found->file_id) : NULL;

	if (!build || (code->in_file && !is_builtin(code->in_file, build)))
		return NULL;
	struct v8_heap heap = { .memory = image_memory(code->image, code->time_ns),
				.layout = build->layout };
	struct script_walk *walk = image_attachment(code->image, &v8_runtime);

	if (!walk) {
		walk = script_walk_create(&heap);
		image_attach(code->image, &v8_runtime, walk, (GDestroyNotify)script_walk_destroy);
	}
	if (!script_walk_frames(walk, code->cursor, code->in_file, frames))
		return NULL;
	if (!code->in_file)
		spell_as_perf_map(code, frames);
	return &unknown_rule;
}

static enum sample_class classify(G_GNUC_UNUSED void *state, const struct sample_record *sample,
				  struct frame *const *frames, size_t count)
{
	/* A thread's first frames are the C library's. */
	for (size_t i = 0; sample->flags & SAMPLE_V8_FRAMES && i < MIN(count, 3); i++)
		if (g_str_has_suffix(frames[i]->name, "::PlatformWorkerThread"))
			return CLASS_HELPER;
	return CLASS_UNKNOWN;
}

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_ENCLOSES,
	  .activity = ACTIVITY_GC,
	  .names = "v8::internal::Heap::CollectGarbage* "
		   "v8::internal::Heap::PerformGarbageCollection "
		   "v8::internal::IncrementalMarking::Step v8::internal::ConcurrentMarking::Run* "
		   "v8::internal::Scavenger*::* v8::internal::Sweeper::*" },
	{ 0 },
};

const struct runtime v8_runtime = {
	.create = create,
	.destroy = destroy,
	.find_walker = find_walker,
	.libraries = "libnode* libv8*",
	.add_frames = add_frames,
	.frame_rules = frame_rules,
	.classify = classify,
};
