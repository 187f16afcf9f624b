/* Takes the batches that capture drains through the later stages, and into a recording. */
#pragma once

#include "capture/batch.h"
#include "probes/probes.h"
#include "python/finder.h"
#include "recording/writer.h"
#include "stacks/stacks.h"

struct recorder_options {
	struct stacks_options stacks;
	struct processes *processes;
	struct python_finder *python;
	struct probes *probes;	   /* or NULL */
	bool probe_idle_processes; /* else only those that have been sampled are searched */
	enum step_source named_source;
	const char *step_name;
};

struct progress {
	int64_t kept;
	int64_t lost;
	int64_t whole;
	int64_t threads;
};

struct recorder;

/* The caller owns the writer, and `run`, which must stay as long. */
struct recorder *recorder_create(const struct recorder_options *options, struct writer *writer,
				 const struct run *run);
void recorder_destroy(struct recorder *recorder);

/* Commits every so often, and after the last batch finishes the recording. */
bool recorder_take(struct recorder *recorder, const struct batch *batch, GError **error);

struct progress recorder_progress(const struct recorder *recorder);
