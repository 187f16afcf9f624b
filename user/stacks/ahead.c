#include "stacks/ahead.h"

#include <string.h>

/* Fewer would have the threads fight over the count of turns. */
#define SAMPLES_PER_TURN 8

struct crew {
	struct ahead *ahead;
	struct terrain *terrain;
	size_t taken;
};

void ahead_clear(struct ahead *ahead)
{
	for (size_t i = 0; i < ahead->room; i++)
		trail_clear(&ahead->walked[i].trail);
	g_free(ahead->walked);
}

static void walk_sample(struct terrain *terrain, struct walked *walked)
{
	const struct sample_record *sample = walked->sample;

	trail_begin(&walked->trail);
	walked->known = sample_is_complete(sample) && sample->flags & SAMPLE_USER &&
			walk_known_code(terrain, sample, &walked->trail, &walked->whole);
}

static void *take_turns(void *context)
{
	struct crew *crew = context;
	size_t count = crew->ahead->count, first;

	while ((first = __atomic_fetch_add(&crew->taken, SAMPLES_PER_TURN, __ATOMIC_RELAXED)) <
	       count)
		for (size_t i = first; i < MIN(first + SAMPLES_PER_TURN, count); i++)
			walk_sample(crew->terrain, &crew->ahead->walked[i]);
	return NULL;
}

void ahead_walk(struct ahead *ahead, struct terrain *terrain,
		const struct sample_record *const *samples, size_t count, int threads)
{
	struct crew crew = { .ahead = ahead, .terrain = terrain };
	g_autofree GThread **helpers = g_new0(GThread *, threads);

	if (count > ahead->room) {
		ahead->walked = g_renew(struct walked, ahead->walked, count);
		memset(ahead->walked + ahead->room, 0,
		       (count - ahead->room) * sizeof(*ahead->walked));
		ahead->room = count;
	}
	ahead->count = count;
	ahead->next = 0;
	for (size_t i = 0; i < count; i++)
		ahead->walked[i].sample = samples[i];
	/* One that cannot be started leaves its turns to the others. */
	for (int i = 1; i < threads; i++)
		helpers[i] = g_thread_try_new("cprof-bpf", take_turns, &crew, NULL);
	take_turns(&crew);
	for (int i = 1; i < threads; i++)
		g_clear_pointer(&helpers[i], g_thread_join);
}

const struct walked *ahead_take(struct ahead *ahead, const struct sample_record *sample)
{
	while (ahead->next < ahead->count) {
		const struct walked *walked = &ahead->walked[ahead->next++];

		if (walked->sample == sample)
			return walked->known ? walked : NULL;
	}
	return NULL;
}
