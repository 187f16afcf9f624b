/* What the probes' BPF program and user space share, besides the marks in records.h. */
#pragma once

#include <linux/types.h>

/* What a probe means, and the kind of the marks that it sends. */
enum mark_kind {
	MARK_PTHREAD_BARRIER = 1,
	MARK_OPENMP_BARRIER,
	MARK_NAMED_BARRIER, /* --wait */
	MARK_MPI_COLLECTIVE,
	MARK_MPI_EXCHANGE, /* this and the next two wait, but need not hold back a whole team */
	MARK_MPI_WAIT,
	MARK_WAIT,
	MARK_FORK_GNU,
	MARK_FORK_LLVM,
	MARK_REGION_BEGIN,
	MARK_RETURN, /* only a probe: it sends one of the next two */
	MARK_DEPART,
	MARK_REGION_END,
	MARK_STEP,
	MARK_NUMBERED_STEP,
	MARK_ARRIVE,
	MARK_FRAGMENT_BEGIN, /* these three send annotations, not marks */
	MARK_FRAGMENT_END,
	MARK_GAUGE,
	MARK_UNKNOWN_RETURN, /* asks the loader for a probe at `address`; key[0] is the call's kind
			      */
	MARK_OVER_BUDGET,
};

#define MARK_IS_BARRIER(kind) ((kind) <= MARK_MPI_COLLECTIVE)
#define MARK_IS_MPI(kind) ((kind) >= MARK_MPI_COLLECTIVE && (kind) <= MARK_MPI_WAIT)

/*
 * Tells a program's calls apart in a way that is alike in all its ranks: by the bits of the return
 * address that address-space randomisation leaves, and by the place in a script that led there.
 */
#define CALL_PLACE(address, script_place) ((__u32)((address)&0xfff) | (script_place) << 12)

/* A probe may lie after its site, the instruction that it stands for. This leads back there. */
union probe_cookie {
	__u64 bits;
	struct {
		__u8 kind; /* enum mark_kind */
		__u8 is_stepped : 1;
		__u8 is_in_loop : 1; /* and so is hit many times in one call */
		__u16 moved_bytes;
		__s32 sp_change;
	};
};

#define ALL_OTHER_SITES (~0ULL) /* stands for those of a process that has too many */

/* A site in a process for which the loader has tried to put a probe. */
struct learnt_site {
	__u64 address;
	__u64 pid;
};

/*
 * The budget: for each nanosecond that probes take, a CPU must run this many. That is 2.4%, and the
 * samples' interrupts make it 3%. Time that was not used is saved up, to a limit.
 */
#define PROBE_TIME_FACTOR 42
#define PROBE_SAVINGS_NS 2000000000ULL

#define MAX_PROBE_GROUPS 4096

/* Processes that can meet in one step. Their probes come and go together. */
struct probe_group {
	__u64 paused_ns;  /* when BPF found it over budget, or 0 */
	__u64 credit_ns;  /* how far a burst may run into debt, on the budget's clock */
	__u32 generation; /* is renewed whenever a mark may have been missed; no two share one */
	__u32 burst;	  /* likewise, whenever its probes have been away */
	__u32 paused_cpu;
};

/* Where the workers at one barrier pass on the critical path; see bpf/meetings.h. */
struct meeting_place {
	__u64 key;
	__u64 token; /* of the last to arrive so far */
	__u64 released_token;
	__u32 last_thread;
	__u32 releases;
};

struct group_member {
	__u32 group;
	__u32 mpi_job;
};

struct probe_controls {
	/* The budget's clock is this far behind. It stands still to pay for our own CPU time. */
	__u64 clock_lag_ns;
	__u64 heavy_hit_ns; /* about when a thread that is often probed was last hit */
	__u32 emulated_hit_ns;
	__u32 stepped_hit_ns;
	__u32 last_generation;
};
