/* Writes a file so that the old one stays until the new one is complete. */
#pragma once

#include <stdio.h>

#include "base/base.h"

struct outfile {
	FILE *stream;
	char *path;
	char *temporary; /* NULL when `path` is a pipe or a device, which we write to directly */
};

/* Fails now if outfile_open() would later, and changes nothing. */
bool outfile_check(const char *path, GError **error);

/* The file will be owned by the user who called sudo. */
bool outfile_open(struct outfile *file, const char *path, GError **error);

/* The same, but it never writes through what is at `path`. */
bool outfile_replace(struct outfile *file, const char *path, GError **error);

/* One of these must follow a successful open. */
bool outfile_commit(struct outfile *file, GError **error);
void outfile_abandon(struct outfile *file);

/* Flushes a stream. A reader who has gone away is no error. */
bool stream_finish(FILE *stream, const char *name, GError **error);
