/* One live profile, from loading BPF to a finished recording. */
#pragma once

#include "engine/child.h"
#include "engine/options.h"
#include "recorder/recorder.h"

struct session;

/*
 * Starts sampling, releases `child` if there is one, and only then replaces what has the file's
 * name. signals_catch() must have been called.
 */
struct session *session_start(const struct session_options *options, struct child *child,
			      struct recording_file *file, GError **error);
void session_destroy(struct session *session);

/* Waits for the next batch and records it. False after the last, or with *error set. */
bool session_advance(struct session *session, GError **error);

/* True once for each --every period, when it is time for session_switch(). */
bool session_period_is_over(const struct session *session);

/* Finishes the recording, and goes on without a gap in a new one. */
bool session_switch(struct session *session, struct recording_file *file, GError **error);

/* Ends the recording at its last commit, when the run cannot go on. */
void session_cut_short(struct session *session, const char *why);

/* Keeps the recording to about its last `span_ns`. Cheap to call after each batch. */
void session_prune(struct session *session, int64_t span_ns);

const struct run *session_run(const struct session *session);
struct progress session_progress(const struct session *session);

/* Fails if a place that the user named has not been found. */
bool session_check_wanted(const struct session *session, GError **error);
