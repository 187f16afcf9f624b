/*
 * The file that a run records to. The run holds on to the file and its folder rather than to their
 * names, so that whatever becomes of those, it writes and reads its own recording and no other.
 */
#pragma once

#include "base/base.h"

/* What a report keeps beside a recording, under its name with these endings. */
#define CACHE_ENDING ".cache"
#define CHARTS_ENDING ".charts"

struct recording_file {
	char *path;
	char *name; /* within the folder */
	int folder_fd;
	int fd;	      /* -1 until it has been created */
	int log_fd;   /* likewise */
	int spare_fd; /* holds the room to say that the disk is full */
};

/* Fails if another run has claimed the name, or writes the file there. Changes nothing on disk. */
struct recording_file *recording_file_claim(const char *path, GError **error);

/* The claim lasts until the last release. For any thread. */
struct recording_file *recording_file_acquire(struct recording_file *file);
void recording_file_release(struct recording_file *file);
typedef struct recording_file recording_file_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recording_file_t, recording_file_release)

/*
 * For when it has been written. If it was renamed meanwhile, `path` becomes the new name; if it was
 * deleted or replaced, it is saved again. Either is told in a warning.
 */
void recording_file_follow(struct recording_file *file);

/* The rest is for the writer. */

/* Replaces what has its name in one step, so that a kill never leaves half a recording. */
bool recording_file_create(struct recording_file *file, const void *image, size_t bytes,
			   GError **error);

/* A path that leads to it even after its folder has been renamed. The caller frees it. */
char *recording_file_address(const struct recording_file *file);

/* Once SQLite has made the log. */
void recording_file_hold_log(struct recording_file *file);

void recording_file_free_spare(struct recording_file *file);
