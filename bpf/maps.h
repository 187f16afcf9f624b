/* The state that the programs share, and the way out of the kernel. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "records.h"

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GOLDEN_RATIO 0x9e3779b97f4a7c15 /* a factor that stirs the bits of a number */

/* A weighted majority vote: it finds the candidate with most of the weight in two words. */
struct vote {
	__u64 candidate;
	__u64 lead_ns;
};

struct off_cpu_samples {
	__u64 sampled_ns; /* the time that they have stood for */
	__u64 program;	  /* which one, by which name, the last copy was of */
	__u32 switches;	  /* the thread's count when its stack was last copied */
};

/* The way to a thread's innermost Python frame, as its last sample found it. */
struct script_cursor {
	__u64 pointer;	    /* where the address of the frame is, or of the C frame that has it */
	__u16 cframe_frame; /* in the second case, 1 + the offset there */
	__u16 frame_code, frame_instruction, code_first_line;
	__u32 counts_from_code; /* the instruction is a pointer into the code object */
};

/* Only the target's threads have one. */
struct thread {
	struct who who; /* as of its last record */
	__u32 state;	/* enum thread_state */
	__u32 creator;
	__u32 throttled;
	__u32 switches;
	__u32 woken_early;	      /* before it had left its CPU */
	__u64 since_ns;		      /* when the present stretch on or off the CPU began */
	__u64 settled_ns[PART_COUNT]; /* all before it */
	__u64 woken_ns;
	__u64 interrupted_ns; /* in this stretch */
	__u64 steal_at_start_ns;
	__u64 throttle_stamp;
	__u64 queued_stamp;
	__u64 window_end_ns;
	struct off_cpu_samples off_cpu[2]; /* runnable, and blocked */
	__u64 visited_ns;
	__u64 sleep_sampled_ns; /* when, without --wall */

	__u64 token; /* see path.h */
	__u64 awake_since_ns;
	__u32 awake; /* as it is counted */

	struct known_task last_met; /* the last task that it met on its CPU */
	__u32 displaced;	    /* by that one, when this stretch began */
	struct other_task preempted_by;
	struct vote preempted_by_vote;
	struct vote interrupt_vote;
	struct input_totals input;
	struct vote feeder_vote;

	__u32 probe_group;
	__u32 generation; /* this and the next: its group's, at its last hit */
	__u32 burst;
	__u64 probes_paid_until_ns;
	__u64 left_wait_ns; /* its first sample outside a wait whose return has no probe */
	__u64 last_hit_ns;  /* that our program took */
	__u32 working;	    /* between a departure and an arrival */
	__u32 idles;	    /* it has arrived, and waits in no call that we see */
	__u32 is_master;    /* of an OpenMP team, and so with work of its own between regions */
	__u32 return_is_probed;
	__u64 wait_entry, wait_return, wait_sp;
	__u32 wait_place;
	__u32 wait_may_run_on;
	__u64 region_return, region_sp;
	struct script_cursor script;
	struct mark_record departure; /* held back, if it has a time; see marks.bpf.c */
	__u64 departed_from;	      /* the return address of that call */

	struct work_counts work;
	struct work_counts last_reading; /* of its CPU's counters, and of the time that they ran */
	__u32 switches_at_reading;

	__u64 meeting;	   /* the key of the one at which it waits, or 0; see meetings.h */
	__u64 team;	   /* likewise, of its last region */
	__u32 releases;	   /* the meeting's, as it arrived */
	__u32 awaits_team; /* the meeting is the end of its own region */
};

#define MEETING_BITS 9

/* The threads are spread over these, each in a cache line, so that few CPUs fight over one. */
#define AWAKE_COUNTS 32
#define COUNTS_PER_CACHE_LINE 16

struct threads_map {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
};

struct cpus_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct cpu_state);
};

struct rings_map {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__type(key, __u32);
	__type(value, __u32);
};

struct probe_groups_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, MAX_PROBE_GROUPS);
	__type(key, __u32);
	__type(value, struct probe_group);
};

struct work_counters_map {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
};

extern struct work_counters_map work_counters SEC(".maps");
extern struct threads_map threads SEC(".maps");
extern struct cpus_map cpus SEC(".maps");
extern struct rings_map rings SEC(".maps");
extern struct probe_groups_map probe_groups SEC(".maps");
extern const volatile struct settings settings;
extern struct controls controls;
extern struct meeting_place meetings[1 << MEETING_BITS];
extern __s32 awake_counts[AWAKE_COUNTS][COUNTS_PER_CACHE_LINE];

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpus, &cpu);
}

static __always_inline struct probe_group *probe_group_of(const struct thread *thread)
{
	__u32 index = thread->probe_group;

	return bpf_map_lookup_elem(&probe_groups, &index);
}

/*
 * Samples of other tasks repeat earlier stacks, so they must stay in order, in one ring. It is
 * theirs alone: while a copy hangs, nothing behind its record can be read.
 */
static __always_inline __u32 ring_index(bool remote)
{
	return remote ? settings.off_cpu_ring : bpf_get_smp_processor_id() / settings.cpus_per_ring;
}

static __always_inline void *ring_for(bool remote)
{
	__u32 index = ring_index(remote);

	return bpf_map_lookup_elem(&rings, &index);
}

static __always_inline void *this_ring(void)
{
	return ring_for(false);
}

static __always_inline __u32 ring_bytes(bool remote)
{
	return remote ? settings.off_cpu_ring_bytes : settings.ring_bytes;
}

/* The loader comes by on its own schedule. Waking it costs more than a sample does. */
static __always_inline __u64 wakeup_flag(void *ring, bool remote)
{
	bool filling = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > ring_bytes(remote) / 4;

	return filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

/* True if `candidate` has just taken the lead. */
static __always_inline bool cast_vote(struct vote *vote, __u64 candidate, __u64 weight_ns)
{
	if (vote->candidate == candidate) {
		vote->lead_ns += weight_ns;
		return false;
	}
	if (vote->lead_ns >= weight_ns) {
		vote->lead_ns -= weight_ns;
		return false;
	}
	*vote = (struct vote){ candidate, weight_ns - vote->lead_ns };
	return true;
}
