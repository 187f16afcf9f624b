/*
 * The rows of a trace, which its format calls processes and threads. Viewers drop a slice that
 * partly overlaps another in its row, so a track grows a further row for it.
 */
#pragma once

#include "model/episodes.h"
#include "output/json_list.h"

struct slot {
	json_int_t pid;
	json_int_t tid;
	json_int_t begin_us;
	json_int_t end_us;
};

struct tracks;

/* The names of the rows go to `events`, as each is first used. */
struct tracks *tracks_create(const struct job *job, struct json_list *events);
void tracks_destroy(struct tracks *tracks);

/* Finds room for the episode. A reading gets only a process. */
struct slot tracks_place(struct tracks *tracks, const struct episode *episode);
