/* A live profile that runs on a thread of its own, into a recording of its last minutes. */
#pragma once

#include "engine/options.h"
#include "recorder/recorder.h"

struct live;

/*
 * Samples the options' target, a command included, and catches signals as signals.h says. Call it
 * while the process has one thread. Returns once sampling runs. If it cannot, and there is a
 * command, `*failure_status` becomes the exit status that fits.
 */
struct live *live_start(const struct session_options *options, int64_t span_ns, int *failure_status,
			GError **error);

/* Ends the run, and a command that still runs. Fails if the recording did. */
bool live_finish(struct live *live, GError **error);

/* The exit status of a command that has ended by itself, and otherwise 0. */
int live_command_status(struct live *live);

/* The recording. Any thread may open it with job_open(); it moves on twice a second. */
const char *live_path(const struct live *live);

/* Totals since the start. For any thread. */
struct progress live_progress(struct live *live);

/* Readable once the run is over: the target ended, -d ran out, a signal came, or it failed. */
int live_end_fd(const struct live *live);
