/* The recordings of one job, one for each host, with their threads under one numbering. */
#pragma once

#include "recording/reader.h"

#define NO_RANK (-1)

struct job_thread {
	int64_t key;	/* of its host and its id there */
	uint32_t index; /* in job->threads */
	uint32_t host;
	int64_t rank; /* of its process */
	struct thread_row row;
};

struct job_task {
	int64_t key;
	uint32_t pid;
	uint32_t tid;
	const char *name;
};

struct job {
	struct reader **readers; /* by host */
	uint32_t hosts;
	GPtrArray *threads; /* of struct job_thread */
	bool has_ranks;
	GHashTable *threads_by_key;
	GHashTable *tasks;
	GStringChunk *texts;

	/* Made when first asked for; see calltree.h, timeline.h and path.h. */
	GPtrArray *paths;
	struct calltree *calltree;
	struct timeline *timeline;
	void (*destroy_calltree)(struct calltree *tree);
	void (*destroy_timeline)(struct timeline *timeline);
};

/* `paths` ends with NULL. */
struct job *job_open(const char *const *paths, GError **error);

/* The recording that we have written. */
struct job *job_open_file(const struct recording_file *file, GError **error);
void job_close(struct job *job);
typedef struct job job_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(job_t, job_close)

/* After the readers were narrowed: reads the threads again, and forgets the timeline. */
void job_reread(struct job *job);

/* False if reading any of the recordings has failed so far. */
bool job_check(const struct job *job, GError **error);

bool job_has_samples(const struct job *job);

/* Both are NULL if there is no such row. */
const struct job_thread *job_thread(const struct job *job, uint32_t host, uint32_t id);
const struct job_task *job_task(const struct job *job, uint32_t host, uint32_t id);

static inline const struct job_thread *job_thread_at(const struct job *job, uint32_t index)
{
	return job->threads->pdata[index];
}

static inline const struct run *job_run(const struct job *job, uint32_t host)
{
	return &job->readers[host]->run;
}

/* A CPU of any host, as one number. */
#define CORE_BITS 16

static inline uint32_t core_of(uint32_t host, uint32_t cpu)
{
	return host << CORE_BITS | (cpu & ((1 << CORE_BITS) - 1));
}

static inline uint32_t core_host(uint32_t core)
{
	return core >> CORE_BITS;
}

static inline uint32_t core_cpu(uint32_t core)
{
	return core & ((1 << CORE_BITS) - 1);
}
