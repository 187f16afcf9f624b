/* What is served. It shares diagnoses among requests, and bounds the work. For any thread. */
#pragma once

#include "output/formats.h"
#include "report/diagnose.h"

/* The request was not served for lack of a turn, or because we are stopping. */
#define SOURCE_BUSY g_quark_from_static_string("cprof-bpf-busy")

struct source_options {
	const char *const *paths; /* ends with NULL */
	bool live;
	int64_t window_ns; /* how much of a live run is kept; else 0 */
	bool use_cache;
	bool eager;
	int64_t deadline_ns;
	int threads;
};

struct source;

struct source *source_create(const struct source_options *options);
void source_destroy(struct source *source);

/* Ends all waits, now and from now on. */
void source_stop(struct source *source);

/* For a route that lets time pass. False if the wait was ended by source_stop(). */
bool source_wait(struct source *source, int64_t span_ns);

/* Waits until the live recording holds all that happened before then. */
bool source_wait_until(struct source *source, int64_t time_ns, GError **error);
int64_t source_window_ns(const struct source *source);

struct shared_diagnosis;

/* Computes it on the calling thread, unless another is doing so or has just done. */
struct shared_diagnosis *source_diagnose(struct source *source, const struct selection *selection,
					 GError **error);
const struct diagnosis *shared_diagnosis_get(const struct shared_diagnosis *shared);
void shared_diagnosis_release(struct shared_diagnosis *shared);
typedef struct shared_diagnosis shared_diagnosis_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(shared_diagnosis_t, shared_diagnosis_release)

bool source_write(struct source *source, const struct format *format,
		  const struct selection *selection, unsigned roots, FILE *out, GError **error);

/* How many were computed, and not shared or read from the cache. */
int64_t source_diagnoses(struct source *source);
