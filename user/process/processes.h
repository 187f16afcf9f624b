/* What each process had mapped, and when. Used by one thread at a time. */
#pragma once

#include "base/base.h"
#include "records.h"

struct processes;

/* One file as it was mapped, whatever has since become of its path. Processes share these. */
struct mapped_file;

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	const char *path; /* as the process saw it */
};

/* One program in one process: it begins at a fork or an exec, and ends at the next or at exit. */
struct image;

struct processes *processes_create(void);
void processes_destroy(struct processes *processes);

/* Takes a side-band record. They come oldest first, and before the samples that depend on them. */
void processes_apply(struct processes *processes, const struct record_header *record);

/*
 * Promises that nothing stamped before `time_ns` will be asked about again, so that ended images
 * and their files can go. Pointers from the calls below hold until this call or the one above.
 */
void processes_forget_before(struct processes *processes, int64_t time_ns);

/* The image that `pid` ran at the time. One from before the side band began is read from /proc. */
struct image *processes_image(struct processes *processes, uint32_t pid, int64_t time_ns);

/* The executable mapping that held `address` at the time, or NULL. */
struct mapping *image_find(struct image *image, uint64_t address, int64_t time_ns);

/* The executable mappings now in force, by address; NULL past the last. */
struct mapping *image_mapping(struct image *image, size_t index);

/* Finds and opens the mapping's file on first use. NULL if it has none, or it cannot be had. */
struct mapped_file *image_file(struct image *image, struct mapping *mapping);

/* The names of an image's generated code live as long as the image does. NULL until attached. */
void *image_attachment(const struct image *image);
void image_attach(struct image *image, void *attachment, GDestroyNotify destroy);

/* A read-only descriptor that the file owns. Read with pread(): the file may shrink under us. */
int mapped_file_fd(struct mapped_file *file);

/* A number that no other file has during this run. */
uint32_t mapped_file_id(const struct mapped_file *file);

/* The path under which the file was mapped. */
const char *mapped_file_path(const struct mapped_file *file);

/* What the unwinder has learnt of a file lives as long as the file does. NULL until attached. */
void *mapped_file_attachment(const struct mapped_file *file);
void mapped_file_attach(struct mapped_file *file, void *attachment, GDestroyNotify destroy);
