/* The probes in one process. */
#pragma once

#include "probes/search.h"
#include "probes/uprobes.h"
#include "stacks/stacks.h"

struct probed_process {
	int64_t pid;
	struct programs *programs;
	struct uprobes *uprobes;
	bool has_new_files;
	uint32_t mpi_job;
	GHashTable *files; /* of struct probed_file */
	GArray *learnt;	   /* the addresses that BPF has been told of */
	GArray *links;
};

void probed_process_init(struct probed_process *process, struct programs *programs,
			 struct uprobes *uprobes);
void probed_process_destroy(void *process);

/* Notes a probe, unless there is one like it at that place. probed_process_attach() puts it in. */
void probed_process_add(struct probed_process *process, struct mapped_file *file,
			struct uprobe probe, bool optional);

/* Puts in the probes that are not in yet, the optional ones if asked. True if there were any. */
bool probed_process_attach(struct probed_process *process, bool with_optional);
void probed_process_detach(struct probed_process *process);

/* Probes an address that a mark has told us of, and tells BPF whether that worked. */
void probed_process_learn(struct probed_process *process, struct stacks *stacks,
			  struct image *image, uint64_t address, enum mark_kind kind);

/* Something else is mapped there now. */
void probed_process_unlearn(struct probed_process *process, uint64_t start, uint64_t length_bytes);
