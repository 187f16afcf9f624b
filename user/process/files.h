/* From what the kernel said of a mapped file to an open descriptor of that very file. */
#pragma once

#include "process/processes.h"
#include "sources/sideband.h"

/* What is known of a mapping's file. Counted, since forks and split mappings share it. */
struct origin {
	struct mapped_file *file; /* once found */
	int64_t mapped_ns;	  /* or when it was first seen mapped */
	uint64_t device;
	uint64_t inode;
	uint64_t inode_generation; /* or 0 */
	uint32_t build_id_bytes;
	uint8_t build_id[MAX_BUILD_ID_BYTES];
	char path[];
};

struct origin *origin_create(const char *path, size_t max_path_bytes, int64_t mapped_ns);
struct origin *origin_acquire(struct origin *origin);
void origin_release(struct origin *origin);

/* Reaches past a shell and its subshells to whatever keeps a container alive. */
#define MAX_LINEAGE 8

/* A process, then its ancestors; zeros after the last. */
struct lineage {
	uint32_t pids[MAX_LINEAGE];
};

/* Opens the mapping's file for reading, or returns -1. */
int origin_open(const struct origin *origin, const struct mapping *mapping,
		const struct lineage *lineage);

/* Compares a file's time stamp with a time on the clock of now_ns(). */
bool is_after(struct timespec wall, int64_t time_ns);

struct files;

struct files *files_create(void);

/* Every origin must have been released. */
void files_destroy(struct files *files);

/* Sets `origin->file`, if the file is open already or can be found. */
void files_find(struct files *files, struct origin *origin, const struct mapping *mapping,
		const struct lineage *lineage);

/* Closes the files that nothing maps, but for a few that were mapped lately. */
void files_trim(struct files *files);
