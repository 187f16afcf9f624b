/* The walk from a sample's registers to the root of its user stack. Only this folder uses it. */
#pragma once

#include "runtimes/runtimes.h"

/* Waiting is seen near the leaf: no library goes deeper than this to do it. */
#define MAX_PLACES 32

/* Where in a file a frame was. */
struct frame_place {
	const struct frame *frame;
	struct module *module;
	uint64_t file_offset;
	bool is_return;
};

/* What a walk has found. All is leaf first. */
struct trail {
	GPtrArray *frames;
	uint64_t *sps; /* the stack pointer in each frame; zero in the kernel's */
	size_t sp_count, sp_room;
	struct frame_place places[MAX_PLACES];
	size_t place_count;
};

/* Empties it, which may be all zeros. */
void trail_begin(struct trail *trail);
void trail_clear(struct trail *trail);

/* For the frames that have been added since the last call. */
void trail_note_stack_pointer(struct trail *trail, uint64_t sp);

/* What a walk goes by, and adds to. */
struct terrain {
	struct processes *processes;
	const struct runtimes *runtimes;
	bool with_lines;
	GHashTable *loose_frames; /* by name: of code in no file that we can read */
};

GHashTable *loose_frames_create(void);

/* Whether the record is as long as its counts say. The walks need that. */
bool sample_is_complete(const struct sample_record *sample);

/* Appends the user frames, and says whether they reach the root. */
bool walk_to_root(struct terrain *terrain, const struct sample_record *sample, struct trail *trail);

/*
 * The same walk, but it changes nothing besides the trail, so that many threads may walk at once.
 * False if it comes to an address that no walk_to_root() has met before, or to generated code.
 */
bool walk_known_code(struct terrain *terrain, const struct sample_record *sample,
		     struct trail *trail, bool *whole);

/* Appends the frames at one address. */
void walk_one_address(struct terrain *terrain, uint32_t pid, int64_t time_ns, uint64_t address,
		      struct trail *trail);
