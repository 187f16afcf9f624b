/* The program that every probe runs, and its state, for those who place the probes. */
#pragma once

#include <stdbool.h>

#include "records.h"

struct probe_program {
	int fd;		 /* or -1 */
	bool links_many; /* one link can hold all the probes of a file */
	struct probe_controls *controls;
	struct probe_group *groups; /* MAX_PROBE_GROUPS of them */
	struct cpu_state *cpus;
	int possible_cpus;
	int members_fd; /* a map from a PID to its struct group_member */
	int sites_fd;	/* from struct learnt_site to whether it could be probed */
};
