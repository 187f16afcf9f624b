/* Takes the batches that a source gives through the later stages, and into a recording. */
#pragma once

#include "probes/probes.h"
#include "recorder/limits.h"
#include "sources/batch.h"
#include "steps/steps.h"

struct recorder_options {
	struct stacks_options stacks;
	struct processes *processes;
	struct probes *probes;	   /* or NULL */
	bool probe_idle_processes; /* else only those that have been sampled are searched */
	struct steps_options steps;
	const struct extent *limits;
};

struct progress {
	int64_t kept;
	int64_t lost;
	int64_t whole;
	int64_t threads;
	int64_t running_ns; /* of the target */
	int64_t own_cpu_ns;
};

struct recorder;

/* The caller owns the writer, and `run`, which must stay as long. */
struct recorder *recorder_create(const struct recorder_options *options, struct writer *writer,
				 const struct run *run);
void recorder_destroy(struct recorder *recorder);

/* Commits every so often or when asked to, and after the last batch finishes the recording. */
bool recorder_take(struct recorder *recorder, const struct batch *batch, bool commit_now,
		   GError **error);

/* True, with a warning, once the recording has reached a limit. The caller should end the run. */
bool recorder_is_full(const struct recorder *recorder);

/* Finishes the recording at the last batch, and goes on in `next`, whose run has replaced ours. */
bool recorder_switch(struct recorder *recorder, struct writer *next, GError **error);

/* Drops what lies before the run's start, which the caller has moved on. */
void recorder_prune(struct recorder *recorder);

/* The time up to which all has been committed. */
int64_t recorder_committed_ns(const struct recorder *recorder);

struct progress recorder_progress(const struct recorder *recorder);
