#include "stacks/stacks.h"

#include <string.h>

#include "stacks/ahead.h"
#include "stacks/module.h"

#define MAX_LOOSE_FRAMES (16 * KIB)

struct stacks {
	struct terrain terrain;
	struct kernel_names *kernel;
	struct trail trail; /* its frames are leaf first only until the stack is complete */
	struct ahead ahead;
};

struct stacks *stacks_create(struct processes *processes, const struct stacks_options *options)
{
	struct stacks *stacks = g_new0(struct stacks, 1);

	stacks->terrain = (struct terrain){ .processes = processes,
					    .runtimes = options->runtimes,
					    .with_lines = options->lines,
					    .loose_frames = loose_frames_create() };
	stacks->kernel = kernel_names_create(options->kernel);
	return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
	if (!stacks)
		return;
	kernel_names_destroy(stacks->kernel);
	g_hash_table_destroy(stacks->terrain.loose_frames);
	trail_clear(&stacks->trail);
	ahead_clear(&stacks->ahead);
	g_free(stacks);
}

static void begin_result(struct stacks *stacks)
{
	trail_begin(&stacks->trail);
	if (g_hash_table_size(stacks->terrain.loose_frames) >= MAX_LOOSE_FRAMES)
		g_hash_table_remove_all(stacks->terrain.loose_frames);
}

size_t stacks_walk_ahead(struct stacks *stacks, const struct sample_record *const *samples,
			 size_t count, int threads)
{
	size_t known = 0;

	ahead_walk(&stacks->ahead, &stacks->terrain, samples, count, threads);
	for (size_t i = 0; i < count; i++)
		known += stacks->ahead.walked[i].known;
	return known;
}

static bool add_user_frames(struct stacks *stacks, const struct sample_record *sample,
			    const struct walked *walked)
{
	struct trail *trail = &stacks->trail;

	if (!walked)
		return walk_to_root(&stacks->terrain, sample, trail);
	for (guint i = 0; i < walked->trail.frames->len; i++) {
		g_ptr_array_add(trail->frames, walked->trail.frames->pdata[i]);
		trail_note_stack_pointer(trail, walked->trail.sps[i]);
	}
	trail->place_count = walked->trail.place_count;
	memcpy(trail->places, walked->trail.places, trail->place_count * sizeof(*trail->places));
	return walked->whole;
}

struct stack stacks_resolve(struct stacks *stacks, const struct sample_record *sample)
{
	const struct walked *walked = ahead_take(&stacks->ahead, sample);
	struct trail *trail = &stacks->trail;

	begin_result(stacks);
	if (!sample_is_complete(sample))
		return (struct stack){ 0 };
	kernel_names_append(stacks->kernel, sample, trail->frames);
	trail_note_stack_pointer(trail, 0);
	bool whole = !(sample->flags & SAMPLE_USER) || add_user_frames(stacks, sample, walked);
	struct native_stack native = { .frames = trail->frames, .sps = trail->sps };

	whole &= runtimes_merge(stacks->terrain.runtimes, sample, &native) != MERGE_CUT;
	struct frame **frames = (struct frame **)trail->frames->pdata;
	size_t count = trail->frames->len;

	for (size_t i = 0; i < count / 2; i++) {
		struct frame *leafward = frames[i];

		frames[i] = frames[count - 1 - i];
		frames[count - 1 - i] = leafward;
	}
	return (struct stack){ frames, count, whole };
}

struct site_code stacks_code_in(const struct stacks *stacks, const struct frame *frame)
{
	for (const struct frame_place *at = stacks->trail.places;
	     at < stacks->trail.places + stacks->trail.place_count; at++)
		if (at->frame == frame)
			return module_code(at->module, at->file_offset, at->is_return);
	return (struct site_code){ 0 };
}

const struct frame *stacks_function_at(struct stacks *stacks, uint32_t pid, int64_t time_ns,
				       uint64_t address)
{
	const struct trail *trail = &stacks->trail;

	begin_result(stacks);
	walk_one_address(&stacks->terrain, pid, time_ns, address, &stacks->trail);
	return trail->frames->pdata[trail->frames->len - 1];
}
