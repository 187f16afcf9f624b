/* The probes in one process. */
#pragma once

#include "probes/group.h"
#include "probes/probed_file.h"
#include "process/processes.h"

/* What all probed processes share. */
struct probe_context {
	const struct probe_program *program;
	struct links *links;
	GHashTable *code_files;
	GHashTable *groups; /* of struct group */
};

struct probed_process {
	int64_t pid;
	const struct probe_context *context;
	bool has_new_files;
	bool missed_a_file; /* that has something to probe */
	uint32_t mpi_job;
	struct group *group; /* once it has something to probe */
	GPtrArray *files;    /* of struct probed_file */
	GArray *learnt;	     /* the addresses that BPF has been told of */
};

void probed_process_init(struct probed_process *process, const struct probe_context *context);
void probed_process_destroy(void *process);

/* Notes the probes of a mapped file, for probed_process_attach() to put in. */
void probed_process_add(struct probed_process *process, struct image *image,
			const struct mapping *mapping, const GArray *found);

/* Moves it to that group, unless it is in a wider one. */
void probed_process_join(struct probed_process *process, int64_t group_key);

/* Puts in the probes that are not in yet. True if there were any. */
bool probed_process_attach(struct probed_process *process);

/* Takes out the probes from that need on. */
void probed_process_detach(struct probed_process *process, enum probe_need first_need);

/* Probes the site that a mark tells of, and tells BPF whether that worked. */
void probed_process_learn(struct probed_process *process, struct image *image,
			  const struct mark_record *mark);

/* Something else is mapped there now. */
void probed_process_unlearn(struct probed_process *process, uint64_t start, uint64_t length_bytes);
