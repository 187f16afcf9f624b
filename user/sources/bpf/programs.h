/* The loaded BPF programs, and the memory that we share with them. */
#pragma once

#include "python_records.h"
#include "sources/target.h"

struct programs_options {
	struct settings settings; /* the fields about the target are filled in */
	const struct target *target;
	int ring_count;
	int timer_count;
	bool wake_ups;
	bool probes;
	bool verbose;
};

struct programs {
	struct cprof_bpf *skeleton;
	struct controls *controls;
	struct cpu_state *cpus; /* one for each possible CPU */
	struct timer_slot *timers;
	int possible_cpus;
	int timer_count;
	int timer_program_fd;
	int probe_program_fd; /* or -1 */
	bool multi_uprobes;
	bool kernel_names_hidden;
	GArray *hook_fds;
};

struct programs *programs_create(const struct programs_options *options, GError **error);
void programs_destroy(struct programs *programs);

bool programs_set_rings(struct programs *programs, const int *ring_fds, uint32_t count,
			GError **error);

/* Attaches to the scheduler, and enrols the target's threads. Their time counts from now. */
bool programs_start(struct programs *programs, const struct target *target, GError **error);

/* Each goes over every thread once, and leaves its records in the rings. */
void programs_send_times(struct programs *programs);
void programs_sample_off_cpu(struct programs *programs);

/* Tells the probes' program whether calls that return to `address` can be followed. */
void programs_set_probed(struct programs *programs, uint32_t pid, uint64_t address, bool probed);
void programs_forget_probed(struct programs *programs, uint32_t pid, uint64_t address);

/* Has BPF walk the frames of an interpreter. False if it already did. */
bool programs_add_python(struct programs *programs, const struct python_key *key,
			 const struct python_interpreter *interpreter);

/* Has the stack of each sleeping thread copied anew for its next sample. */
void programs_outdate_copied_stacks(struct programs *programs);

/* Fits struct stacks_options. For one thread only. */
bool programs_name_kernel_address(void *programs, uint64_t address, char *name, size_t name_bytes);
