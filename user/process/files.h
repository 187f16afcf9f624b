/* From what the kernel said of a mapped file to an open descriptor of that very file. */
#pragma once

#include "sources/sideband.h"

/* One file as it was mapped, whatever has since become of its path. Processes share these. */
struct mapped_file;

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	const char *path; /* as the process saw it */
};

/* A read-only descriptor that the file owns. Read with pread(): the file may shrink under us. */
int mapped_file_fd(struct mapped_file *file);

/* A number that no other file has during this run. */
uint32_t mapped_file_id(const struct mapped_file *file);

/* The path under which the file was mapped. */
const char *mapped_file_path(const struct mapped_file *file);

/* What the unwinder has learnt of a file lives as long as the file does. NULL until attached. */
void *mapped_file_attachment(const struct mapped_file *file);
void mapped_file_attach(struct mapped_file *file, void *attachment, GDestroyNotify destroy);

/* The rest is for this folder. */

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

/* The same, but only through the process's own mapping of it. */
int origin_open_inode(const struct origin *origin, const struct mapping *mapping, uint32_t pid);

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
