#include "runtimes/jit/jit.h"

#include <string.h>

#include "base/languages.h"
#include "runtimes/exports.h"
#include "runtimes/jit/gdb_list.h"
#include "runtimes/jit/jitdump.h"
#include "runtimes/jit/perf_map.h"

/* Each splits the stacks that it is in, until the recording is read. */
#define MAX_UNNAMED (8 * KIB)

struct unnamed {
	int64_t address;
	struct frame frame;
};

struct jits {
	GQueue with_unnamed; /* of struct jit */
};

/* What one image has generated. */
struct jit {
	struct perf_map *perf_map;
	struct compiled *compiled;
	struct jitdump dump;
	GArray *lists;	      /* of struct gdb_list */
	GHashTable *searched; /* the starts of the mappings in which we have looked for one */
	uint32_t epoch;

	GHashTable *unnamed;
	size_t unnamed_count;
	struct frame any_unnamed;
	struct jits *waits_in; /* or NULL */
	GList link;
};

static void jit_destroy(void *data)
{
	struct jit *jit = data;

	if (jit->waits_in)
		g_queue_unlink(&jit->waits_in->with_unnamed, &jit->link);
	perf_map_destroy(jit->perf_map);
	compiled_destroy(jit->compiled);
	g_array_unref(jit->lists);
	g_hash_table_unref(jit->searched);
	g_hash_table_unref(jit->unnamed);
	g_free((char *)jit->any_unnamed.module);
	g_free(jit);
}

static struct jit *jit_of(const struct generated_code *code)
{
	struct jit *jit = image_attachment(code->image, &jit_runtime);

	if (jit)
		return jit;
	jit = g_new(struct jit, 1);
	*jit = (struct jit){ .perf_map = perf_map_create(code->image, code->time_ns),
			     .compiled = compiled_create(),
			     .lists = array_of(struct gdb_list),
			     .searched = g_hash_table_new(NULL, NULL),
			     .unnamed = keyed_table(g_free),
			     .any_unnamed = { .kind = FRAME_UNNAMED, .name = "[anon]" },
			     .link.data = jit };
	image_attach(code->image, &jit_runtime, jit, jit_destroy);
	return jit;
}

void spell_as_perf_map(const struct generated_code *code, GPtrArray *frames)
{
	struct frame *spelled = perf_map_find(jit_of(code)->perf_map, code->address, code->time_ns);
	struct frame **own = (struct frame **)frames->pdata + frames->len - 1;

	if (spelled && (*own)->kind == FRAME_JIT && strstr(spelled->name, (*own)->name))
		*own = spelled;
}

/* A library that has LLVM built in may keep the symbol to itself. */
static void find_lists(struct jit *jit, struct image *image)
{
	static const char *const names[] = { GDB_LIST_SYMBOL, NULL };
	struct mapping *mapping;

	for (size_t i = 0; (mapping = image_mapping(image, i)); i++) {
		struct gdb_list list = { 0 };

		if (!g_hash_table_add(jit->searched, GSIZE_TO_POINTER(mapping->start)))
			continue;
		find_exports(image, mapping, SHT_DYNSYM, names, &list.descriptor);
		if (!list.descriptor)
			find_exports(image, mapping, SHT_SYMTAB, names, &list.descriptor);
		if (list.descriptor)
			g_array_append_val(jit->lists, list);
	}
}

static void catch_up(struct jit *jit, const struct generated_code *code)
{
	struct memory *memory = image_memory(code->image, code->time_ns);

	if (jit->epoch == memory->epoch + memory->is_gone)
		return;
	jit->epoch = memory->epoch + memory->is_gone;
	struct mapping *mapping = image_mapping_named(code->image, JITDUMP_FILES);
	struct mapped_file *dump = mapping ? image_file(code->image, mapping) : NULL;

	if (dump)
		jitdump_read(&jit->dump, mapped_file_fd(dump), jit->compiled);
	if (!memory->is_gone)
		find_lists(jit, code->image);
	array_each(struct gdb_list, list, jit->lists)
		gdb_list_read(list, memory, jit->compiled);
}

/* The frame's module is the file that has most likely made the code. */
static struct frame *unnamed_frame(struct jits *jits, struct jit *jit,
				   const struct generated_code *code)
{
	for (const struct language *at = languages; at->name && !jit->unnamed_count; at++) {
		const struct mapping *mapping = image_mapping_named(code->image, at->files);

		if (mapping && !jit->any_unnamed.module)
			jit->any_unnamed.module = g_strdup(mapping->path);
	}
	struct unnamed *unnamed = keyed_find(jit->unnamed, (int64_t)code->address);

	if (unnamed || jit->unnamed_count >= MAX_UNNAMED)
		return unnamed ? &unnamed->frame : &jit->any_unnamed;
	unnamed = keyed_get(jit->unnamed, (int64_t)code->address, sizeof(*unnamed));
	unnamed->frame = (struct frame){ .kind = FRAME_UNNAMED,
					 .name = jit->any_unnamed.name,
					 .module = jit->any_unnamed.module,
					 .may_get_name = true };
	jit->unnamed_count++;
	if (!jit->waits_in)
		g_queue_push_tail_link(&jits->with_unnamed, &jit->link);
	jit->waits_in = jits;
	return &unnamed->frame;
}

static const struct rule *add_frames(void *state, const struct generated_code *code,
				     GPtrArray *frames)
{
	struct jits *jits = state;

	if (code->in_file)
		return NULL;
	struct jit *jit = jit_of(code);
	struct frame *frame = perf_map_find(jit->perf_map, code->address, code->time_ns);
	struct frame *compiled = NULL;

	if (code->is_anonymous && code->cursor) {
		catch_up(jit, code);
		compiled = compiled_find(jit->compiled, code->address);
		frame = frame ?: compiled ?: unnamed_frame(jits, jit, code);
	}
	if (!frame)
		return NULL;
	g_ptr_array_add(frames, frame);
	if (!compiled)
		return &unknown_rule;
	return compiled_rule(jit->compiled, image_memory(code->image, code->time_ns),
			     code->cursor->registers[REGISTER_PC], code->cursor->is_return);
}

static void name_late(void *state, rename_frame *rename, void *context)
{
	struct jits *jits = state;
	int64_t time_ns = now_ns();

	for (GList *link = jits->with_unnamed.head; link; link = link->next) {
		struct jit *jit = link->data;

		table_each(struct unnamed, unnamed, jit->unnamed) {
			struct frame *named =
				perf_map_find(jit->perf_map, unnamed->address, time_ns);

			if (named) {
				rename(context, &unnamed->frame, named);
				g_hash_table_iter_remove(&unnamed_iter);
			}
		}
	}
}

static void *create(G_GNUC_UNUSED const struct runtime_options *options)
{
	return g_new0(struct jits, 1);
}

/* The images outlive us. */
static void destroy(void *state)
{
	struct jits *jits = state;

	for (GList *link = jits->with_unnamed.head; link; link = link->next)
		((struct jit *)link->data)->waits_in = NULL;
	g_free(jits);
}

const struct runtime jit_runtime = {
	.create = create,
	.destroy = destroy,
	.add_frames = add_frames,
	.name_late = name_late,
};
