/* Writes a file so that the old one stays until the new one is complete. */
#pragma once

#include <stdio.h>

#include "base/base.h"

struct outfile {
	FILE *stream;
	char *path;
	int folder_fd; /* its own; `name` and `temporary` are within it */
	char *name;
	/* Neither is set when `path` is a pipe or a device, which we write to directly. */
	char *temporary;
	bool nameless;
};

/* Like fail(), with the errno `cause` and its remedy. */
bool fail_to_write(const char *path, int cause, GError **error);

/*
 * Fails now if outfile_open() would later, or if there is no room. It changes nothing, but holds on
 * to the folder: all files under that path go there from now on, whatever becomes of the path.
 */
bool outfile_check(const char *path, size_t least_bytes, GError **error);

/* The file will be owned by the user who called sudo. */
bool outfile_open(struct outfile *file, const char *path, GError **error);

/* The same, but it never writes through what is at `path`. */
bool outfile_replace(struct outfile *file, const char *path, GError **error);

/* A descriptor of the folder in which a file of that path would be; or -1. */
int outfile_folder(const char *path);

/* Removes a file, from the folder that is held for its path. */
void outfile_remove(const char *path);

/* One of these must follow a successful open. */
bool outfile_commit(struct outfile *file, GError **error);
void outfile_abandon(struct outfile *file);

bool stream_has_lost_reader(FILE *stream);

/* Whether it is a terminal, and NO_COLOR is unset or empty. */
bool stream_takes_colour(FILE *stream);

/* Flushes a stream. A reader who has gone away is no error. */
bool stream_finish(FILE *stream, const char *name, GError **error);

/* A file with no name in $TMPDIR, or in memory if none can be made there. Or -1. */
int nameless_file(GError **error);
