/* Puts uprobes into one file of one process. They stay until their links are closed. */
#pragma once

#include "base/base.h"
#include "sources/bpf/probe_program.h"

struct uprobe {
	uint64_t offset;	   /* in the file */
	uint64_t semaphore_offset; /* of a USDT probe, or 0 */
	union probe_cookie cookie;
};

/* Gives the link's descriptor, or minus an errno. `count` is 1 unless the program links many. */
int uprobes_link(const struct probe_program *program, uint32_t pid, int file_fd,
		 const struct uprobe *probes, size_t count);
