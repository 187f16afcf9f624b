/* What each thread of a made-up job did when. shaped.c plays it, and shaped_recording.c samples. */
#pragma once

#include "shaped.h"

#define MAIN_ACTOR 0
#define NO_ACTOR (-1)

/* It begins where the one before ends. Times count from the job's start. */
struct spell {
	int64_t until_ns;
	enum thread_state state;
	enum activity activity;
	const char *code; /* interned: the stack below the thread's start, as in "worker;task" */
	int waker;	  /* the actor that ends a sleep, or NO_ACTOR */
};

struct actor {
	int index;
	int cpu;
	const char *name;
	int64_t start_ns, now_ns;
	int64_t slice_left_ns; /* of running, until the other task takes the CPU */
	GArray *spells;
};

struct played {
	struct shaped options; /* with their defaults */
	GPtrArray *actors;
	GRand *work_random, *load_random; /* apart, so that a fault does not change the work */
};

struct played *shaped_play(const struct shaped *options);
void played_destroy(struct played *played);
typedef struct played played_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(played_t, played_destroy)

static inline struct actor *actor_at(const struct played *played, int index)
{
	return played->actors->pdata[index];
}
