#include "runtimes/runtimes.h"

#include "base/text.h"
#include "runtimes/finder.h"

struct active {
	const struct runtime *runtime; /* NULL after the last */
	void *state;
};

struct runtimes {
	GArray *active;
	struct frame_rules *frame_rules;
	struct finder *finder;
};

static const struct active *first(const struct runtimes *runtimes)
{
	static const struct active none;

	return runtimes ? (const void *)runtimes->active->data : &none;
}

static bool find_walker(void *runtimes, const struct runtime_file *file, struct walker *walker)
{
	for (const struct active *at = first(runtimes); at->runtime; at++) {
		*walker = (struct walker){ 0 };
		if (at->runtime->find_walker && at->runtime->find_walker(at->state, file, walker))
			return true;
	}
	return false;
}

static bool wants_library(void *runtimes, const char *name)
{
	for (const struct active *at = first(runtimes); at->runtime; at++)
		if (at->runtime->libraries && name_matches(name, at->runtime->libraries))
			return true;
	return false;
}

struct runtimes *runtimes_create(const struct runtime *const *table,
				 const struct runtime_options *options)
{
	struct runtimes *runtimes = g_new(struct runtimes, 1);

	runtimes->active = g_array_new(true, true, sizeof(struct active));
	runtimes->frame_rules = frame_rules_create();
	runtimes->finder =
		finder_create(options, (struct finder_hooks){ .find_walker = find_walker,
							      .wants_library = wants_library,
							      .context = runtimes });
	for (; *table; table++) {
		struct active active = { .runtime = *table };

		frame_rules_add(runtimes->frame_rules, active.runtime->frame_rules);
		if (active.runtime->create)
			active.state = active.runtime->create(options);
		if (active.state || !active.runtime->create)
			g_array_append_val(runtimes->active, active);
	}
	return runtimes;
}

void runtimes_destroy(struct runtimes *runtimes)
{
	for (const struct active *at = first(runtimes); at->runtime; at++)
		if (at->runtime->destroy)
			at->runtime->destroy(at->state);
	g_array_unref(runtimes->active);
	frame_rules_destroy(runtimes->frame_rules);
	finder_destroy(runtimes->finder);
	g_free(runtimes);
}

void runtimes_see_process(const struct runtimes *runtimes, uint32_t pid)
{
	if (runtimes)
		finder_search(runtimes->finder, pid);
}

void runtimes_see_batch(const struct runtimes *runtimes, const struct batch *batch)
{
	if (runtimes)
		finder_take(runtimes->finder, batch);
	for (const struct active *at = first(runtimes); at->runtime; at++)
		if (at->runtime->see_batch)
			at->runtime->see_batch(at->state, batch);
}

void *runtimes_open_tables(const struct runtimes *runtimes, Elf *elf,
			   const struct table_reader **reader)
{
	void *tables = NULL;

	for (const struct active *at = first(runtimes); at->runtime && !tables; at++) {
		*reader = at->runtime->table_reader;
		tables = *reader ? (*reader)->open(elf) : NULL;
	}
	return tables;
}

const struct rule *runtimes_add_frames(const struct runtimes *runtimes,
				       const struct generated_code *code, GPtrArray *frames)
{
	const struct rule *rule = NULL;

	for (const struct active *at = first(runtimes); at->runtime && !rule; at++)
		if (at->runtime->add_frames)
			rule = at->runtime->add_frames(at->state, code, frames);
	return rule;
}

void runtimes_name_late(const struct runtimes *runtimes, rename_frame *rename, void *context)
{
	for (const struct active *at = first(runtimes); at->runtime; at++)
		if (at->runtime->name_late)
			at->runtime->name_late(at->state, rename, context);
}

const char *runtimes_name_thread(const struct runtimes *runtimes,
				 const struct sample_record *sample)
{
	const char *name = NULL;

	for (const struct active *at = first(runtimes); at->runtime && !name; at++)
		if (at->runtime->name_thread)
			name = at->runtime->name_thread(at->state, sample);
	return name;
}

enum merge_result runtimes_merge(const struct runtimes *runtimes,
				 const struct sample_record *sample,
				 const struct native_stack *stack)
{
	enum merge_result result = MERGE_NONE;

	for (const struct active *at = first(runtimes); at->runtime && result == MERGE_NONE; at++)
		if (at->runtime->merge)
			result = at->runtime->merge(at->state, sample, stack);
	return result;
}

const struct frame_rule *runtimes_frame_rule(const struct runtimes *runtimes, struct frame *frame)
{
	if (!frame->memo_rule)
		frame->memo_rule = frame_rules_find(runtimes ? runtimes->frame_rules : NULL, frame);
	return frame->memo_rule;
}

enum sample_class runtimes_classify(const struct runtimes *runtimes,
				    const struct sample_record *sample, struct frame *const *frames,
				    size_t count)
{
	enum sample_class sample_class = CLASS_UNKNOWN;

	for (const struct active *at = first(runtimes);
	     at->runtime && sample_class == CLASS_UNKNOWN; at++)
		if (at->runtime->classify)
			sample_class = at->runtime->classify(at->state, sample, frames, count);
	return sample_class;
}
