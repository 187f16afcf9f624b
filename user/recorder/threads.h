/* The target's live threads, and their rows in the recording. */
#pragma once

#include "sources/batch.h"
#include "steps/steps.h"
#include "steps/windows.h"

/* One that sleeps on is sent without its stack, which is then this one's. */
struct last_sample {
	struct sample_row row;
	enum sample_class sample_class;
	char name[NAME_BYTES + 1]; /* the thread's, when the stack was taken */
};

#define OWN_NAME_BYTES 64

struct thread {
	int64_t id;
	struct thread_row row;
	char name[NAME_BYTES + 1]; /* the kernel's; the row may have the language's own */
	char own_name[OWN_NAME_BYTES];
	int looks_for_name;
	int64_t looked_for_name_ns;
	int64_t named_ns;   /* of the latest record that has told us its name */
	int looks_for_rank; /* since it got that name */
	struct times_written written;
	uint64_t throttled_ns;			     /* when we last looked for its quota */
	struct last_sample last[THREAD_BLOCKED + 1]; /* in each state */
};

struct threads;

/* Both must outlive the result. */
struct threads *threads_create(struct sink *sink, struct steps *steps);
void threads_destroy(struct threads *threads);

/* Writes the thread's row if it is new, or has changed. */
struct thread *threads_see(struct threads *threads, const struct who *who, int64_t time_ns);

/* Asks the runtimes for its name, a few times after each that the kernel gives it. */
void threads_see_name(struct threads *threads, struct thread *thread,
		      const struct runtimes *runtimes, const struct sample_record *sample);

/* Notes who started it, and what it may use of the machine by now. */
void threads_see_allowance(struct threads *threads, struct thread *thread,
			   const struct times_record *times);

/* Call it for each window: a process that lives for less is not worth the look. */
void threads_see_rank(struct threads *threads, struct thread *thread);

/* Frees the thread. */
void threads_end(struct threads *threads, struct thread *thread, int64_t time_ns);

/* One whose last record was lost would seem to sleep for ever, and keep its team waiting. */
void threads_end_missing(struct threads *threads, const struct batch *batch);

/* Copies their rows and last stacks from the sink's recording to the next. */
void threads_copy_to(struct threads *threads, struct writer *next);

/* Forgets the stacks of older samples, which are about to leave the recording. */
void threads_forget_stacks_before(struct threads *threads, int64_t time_ns);

size_t threads_count(const struct threads *threads);
