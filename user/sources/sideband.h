/* Perf's side band: forks, execs, exits and new code mappings, on the samples' clock. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"
#include "records.h"

#define MAX_BUILD_ID_BYTES 20

/*
 * RECORD_FORK (of a process, never a thread), RECORD_EXEC and RECORD_EXIT (of any thread).
 * RECORD_SIDEBAND_LOST has no ids: whatever was mapped before its time may be unknown.
 */
struct process_record {
	struct record_header header;
	uint32_t pid;
	uint32_t parent_pid; /* of a fork; 0 if outside our PID namespace */
};

/* RECORD_MAP: an executable mapping. The kernel gives a build id, or else the inode. */
struct map_record {
	struct record_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t length_bytes;
	uint64_t file_offset;
	uint64_t device; /* as makedev() gives it */
	uint64_t inode;
	uint64_t inode_generation;
	uint32_t build_id_bytes;
	uint8_t build_id[MAX_BUILD_ID_BYTES];
	char path[]; /* under the process's own root; or `//anon`, `[vdso]` and the like */
};

struct sideband;

struct sideband *sideband_create(int possible_cpus);
void sideband_destroy(struct sideband *sideband);

/* Starts listening on a CPU, anew if it has been offline. Returns a descriptor to poll, or -1. */
int sideband_listen(struct sideband *sideband, int cpu, GError **error);

/* For a source that reads perf's rings itself. The event's last word is its time. */
void sideband_take(struct sideband *sideband, const struct perf_event_header *event);

/* Appends the records stamped up to `until_ns`, about every process we can see, oldest first. */
void sideband_drain(struct sideband *sideband, int64_t until_ns, GByteArray *batch);
