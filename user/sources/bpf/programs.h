/* The loaded BPF programs, and the memory that we share with them. */
#pragma once

#include "sources/bpf/probe_program.h"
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
	struct probe_program probes;
	bool kernel_names_hidden;
	GArray *hook_fds;
};

struct programs *programs_create(const struct programs_options *options, GError **error);
void programs_destroy(struct programs *programs);

bool programs_set_rings(struct programs *programs, const int *ring_fds, uint32_t count,
			GError **error);

/* Starts a CPU's counters of instructions and cycles, if they are wanted and there. */
void programs_count_work(struct programs *programs, int cpu);

/* Attaches to the scheduler, and enrols the target's threads. Their time counts from now. */
bool programs_start(struct programs *programs, const struct target *target, GError **error);

/* Goes over every thread once, and leaves its records in the rings. */
void programs_send_times(struct programs *programs);

/* A descriptor that may outlive the programs, or -1. Iterating it samples the waiting threads. */
int programs_open_off_cpu(struct programs *programs);

enum iterated {
	ITERATED_NONE,
	ITERATED_SOME, /* call again for the rest */
	ITERATED_ALL,
};

/* Takes what bpf_iter_create() has made of such a descriptor. */
enum iterated programs_iterate(int iterator_fd);

/* The descriptor of a map, for whoever owns that part of the programs. */
int programs_map_fd(const struct programs *programs, const char *name);

/* Has the stack of each sleeping thread copied anew for its next sample. */
void programs_outdate_copied_stacks(struct programs *programs);

/* False if the kernel hides its symbols. For one thread only. */
bool programs_name_kernel_address(struct programs *programs, uint64_t address, char *name,
				  size_t name_bytes);

/* How many of the target's threads are blocked, or have ended. */
int64_t programs_threads_at_rest(const struct programs *programs);
