/*
 * Runs a source of events. A thread of its own drains the source into a queue, so that nothing slow
 * further on, such as reading a debug file, can hold it up.
 */
#pragma once

#include "sources/source.h"

struct capture;

/* Opens the first of `sources` that is allowed, or fails with what each lacks. They end with NULL.
 */
struct capture *capture_create(const struct event_source *const *sources,
			       const struct capture_options *options, GError **error);
void capture_destroy(struct capture *capture);

/* Returns once every CPU is being sampled, with the time from which the threads' times count. */
int64_t capture_start(struct capture *capture);

/* Ends the run early. The batches go on to the last. */
void capture_stop(struct capture *capture);

/* Waits for the next batch, which the caller destroys. They come until one says it is the last. */
struct batch *capture_next(struct capture *capture);

/* Fits struct kernel_namer. For one thread only. */
bool capture_name_kernel_address(void *capture, uint64_t address, char *name, size_t name_bytes);

void capture_set_walker(const struct capture *capture, uint32_t pid, const struct walker *walker);

const struct event_source *capture_source(const struct capture *capture);

/* For a source that offers more than every source does: its state if it is in use, or NULL. */
void *capture_state_of(const struct capture *capture, const struct event_source *source);
