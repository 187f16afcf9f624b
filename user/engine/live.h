/*
 * A live profile, into a recording of its last minutes. We record, while a process with no
 * privilege looks at the recording.
 */
#pragma once

#include "engine/options.h"
#include "recorder/recorder.h"

struct live;

struct live_view {
	/* In that process, once sampling runs. The run ends when it returns. */
	bool (*show)(void *context, struct live *live, GError **error);
	void *context;
	void (*at_start)(void); /* optional, and in ours, once it may have threads */
};

/*
 * Samples the options' target, a command included, and catches signals as signals.h says. Call it
 * while the process has one thread. A command that still runs at the end is ended. Gives the exit
 * status that fits. `last_words`, unless NULL, gets those of live_say(), which the caller frees.
 */
int live_run(const struct session_options *options, int64_t span_ns, struct live_view view,
	     char **last_words, GError **error);

/* The rest is for the view. */

/* The recording. Any thread may open it with job_open(); it moves on twice a second. */
const char *live_path(const struct live *live);

/* Totals since the start. For any thread. */
struct progress live_progress(struct live *live);

/* Readable once the run is over: the target ended, -d ran out, a signal came, or it failed. */
int live_end_fd(const struct live *live);

/* Leaves a text for the end. */
void live_say(struct live *live, const char *text);
