/*
 * A source of events: a way to have the kernel sample the target. It gives its events as the
 * records of records.h, in batches. Each has a folder here, and a row in engine/source_table.c.
 */
#pragma once

#include "sources/batch.h"
#include "sources/events.h"
#include "sources/target.h"
#include "walker_records.h"

struct capture_options {
	const char *source; /* the name of the only one to try; or NULL */
	struct target *target;
	int frequency_hz;
	const struct counted_event *event; /* to sample on, or NULL for time */
	bool shuffle;
	uint32_t seed;
	int64_t window_ns;
	int64_t duration_ns; /* or 0 */
	int stop_fd;	     /* the run ends when this becomes readable; or -1 */
	uint32_t stack_limit_bytes;
	bool wall;
	bool only_stacks; /* then all time off the CPU counts as blocked */
	bool probes;	  /* if the source has any */
	bool unsafe_kernel;
	bool verbose;
};

/* One line of `cprof-bpf check`. */
struct requirement {
	const char *what;
	bool (*check)(GError **error);
	bool needed; /* else the profile only says less without it */
};

struct capture_start {
	int64_t counted_from_ns; /* the threads' times */
	int64_t sampled_from_ns; /* it may lie a moment ahead */
};

/* `state` is what open() gave. */
struct event_source {
	const char *name;
	const char *gives; /* for `cprof-bpf check` */
	bool sees_kernel;  /* then it has probes, wake-ups and the stacks of sleeping threads */
	const struct requirement *requirements; /* ends with an empty one */

	/* Whether this user may use it on this kernel. If not, the next source is tried. */
	bool (*is_allowed)(const struct capture_options *options, GError **error);

	/*
	 * Does all that can fail, and returns NULL if any did. `options` outlives the result. A
	 * descriptor that it adds to `epoll_fd` can ask for an early drain.
	 */
	void *(*open)(const struct capture_options *options, int epoll_fd, GError **error);
	void (*close)(void *state);
	struct capture_start (*start)(void *state);

	/* These four run on the draining thread. */

	/* Optional. Does what is due, such as setting timers, and says when to call again. */
	int64_t (*maintain)(void *state);

	/* Optional. When one of its descriptors is ready; true if a drain is due because of that.
	 */
	bool (*collect)(void *state);

	/* Adds the counters, the side band, and records until there are about `max_bytes`. */
	void (*drain)(void *state, struct batch *batch, size_t max_bytes);

	/*
	 * Ends sampling, and leaves each thread's times for the one drain that follows. False if it
	 * needs a drain first; then it is called again.
	 */
	bool (*stop)(void *state);

	/* Optional, and on the recording thread. For a source that has no BPF to walk runtimes. */
	void (*set_walker)(void *state, uint32_t pid, const struct walker *walker);

	/* Likewise. False if the kernel hides its symbols. */
	bool (*name_kernel_address)(void *state, uint64_t address, char *name, size_t name_bytes);
};
