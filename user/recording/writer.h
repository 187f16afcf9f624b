/*
 * Writes a recording as the run goes. Whatever was committed survives a kill.
 *
 * Calls that add rows cannot fail: the first error is kept, and the next commit reports it.
 */
#pragma once

#include "base/frame.h"
#include "recording/file.h"
#include "recording/rows.h"

/* An empty recording with its log. */
#define RECORDING_START_BYTES (224 * KIB)

/* What a recording holds, of the things that a report keeps in memory. */
struct extent {
	int64_t threads;
	int64_t names;
	int64_t stacks;
	int64_t steps;
	int64_t windows;
	int64_t highest_id;
};

struct writer;

/* Replaces whatever has the file's name. The file is owned by the user who called sudo. */
struct writer *writer_create_in(struct recording_file *file, const struct run *run, GError **error);

/* The same, for a caller that needs no claim on the name of its own. */
struct writer *writer_create(const char *path, const struct run *run, GError **error);
void writer_destroy(struct writer *writer);

/* Brings the run's own row up to date, but for its end. The next commit keeps it. */
void writer_describe(struct writer *writer, const struct run *run);

/* A failure cuts the recording short. */
bool writer_commit(struct writer *writer, int64_t end_ns, GError **error);

/* The last commit. It leaves one file, with nothing beside it. */
bool writer_finish(struct writer *writer, int64_t end_ns, GError **error);

/* Ends the recording at its last commit, and keeps the reason there. */
void writer_cut_short(struct writer *writer, const char *why);

/*
 * Deletes all that lies before run->start_ns, which the caller has moved on. The ids of stacks
 * that no later sample has are void afterwards.
 */
void writer_prune(struct writer *writer, const struct run *run);

/* Without `windows`, which follow from the run's length. */
struct extent writer_extent(const struct writer *writer);

/* Gives a stack of another recording an id in this one. */
uint32_t writer_copy_stack(struct writer *writer, struct writer *from, uint32_t stack);

/* Adds the thread, or brings it up to date. */
void writer_thread(struct writer *writer, const struct thread_row *thread);

/* Each returns the id of its row, and adds the row if it is new. `frames` is root first. */
uint32_t writer_stack(struct writer *writer, const char *thread_name, struct frame *const *frames,
		      size_t count, bool whole);
uint32_t writer_task(struct writer *writer, uint32_t pid, uint32_t tid, const char *name);
uint32_t writer_site(struct writer *writer, const struct site_row *site);

/* For a frame with `may_get_name`, in all the stacks that have it. */
void writer_rename_frame(struct writer *writer, const struct frame *frame, const struct frame *as);

/* Gives the site with that id another name. */
void writer_rename_site(struct writer *writer, uint32_t id, const char *name);

void writer_sample(struct writer *writer, const struct sample_row *sample);

/*
 * A thread has ended of its own accord, and `path_ns` is the last sample on the path that led to
 * that. The last such exit ends a finished recording's path. Without one, the last sample does.
 */
void writer_exit(struct writer *writer, int64_t time_ns, int64_t path_ns);

/* Its id is chosen here. A thread has one share of it. */
void writer_step(struct writer *writer, const struct step_row *step, const struct share_row *shares,
		 size_t count);

/* Gives the number of the step written last to the samples and readings that fall in it. */
void writer_label_samples(struct writer *writer, const struct step_row *step);
void writer_unlabel_samples(struct writer *writer);

/* For a row that needs nothing but to be added. `kind` is one of EACH_TABLE. */
#define writer_add(writer, kind, row)                                                              \
	writer_put(writer, TABLE_##kind, (const kind##_row_t *){ row })
void writer_put(struct writer *writer, enum table_id id, const void *row);

/* Also labels its thread's samples, which must have been written. */
void writer_fragment(struct writer *writer, const struct fragment_row *fragment);

/* False, and nothing is written, if its gauge is new and the recording has too many. */
bool writer_reading(struct writer *writer, const struct reading_row *reading);

/* Adds to what the thread already has in that window. */
void writer_window(struct writer *writer, int64_t number, const struct share_row *share);

/* Both take what has been added since the last such call. */
void writer_count(struct writer *writer, int64_t time_ns, enum counter counter, int64_t value);
void writer_cpu_time(struct writer *writer, int64_t time_ns, int cpu, const int64_t *part_ns);
