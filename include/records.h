/* All that the BPF programs and user space share: settings, counters and ring records. */
#pragma once

#include <linux/types.h>

#include "probe_records.h"

#include "time_parts.h"

#define NAME_BYTES 16 /* the kernel's TASK_COMM_LEN */
#define MAX_KERNEL_FRAMES 127
#define MAX_CHAIN_LINKS 256
#define MAX_SCRIPT_FRAMES 1024 /* just above Python's default limit on recursion */
#define STACK_PIECE_BYTES 4096 /* stacks are copied by page, since any one may be absent */

/* User registers, by their DWARF numbers; the program counter comes last. */
#if defined(__aarch64__) || defined(__TARGET_ARCH_arm64)
#define REGISTER_ARGUMENT 0 /* a call's first */
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define REGISTER_PC 32
#else
#define REGISTER_ARGUMENT 5
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
#endif
#define REGISTER_COUNT (REGISTER_PC + 1)

enum target_kind {
	TARGET_PIDS,
	TARGET_ALL,
	TARGET_CGROUP,
};

/* Fixed before the programs load, so that the verifier drops the branches not taken. */
struct settings {
	__u64 cgroup_id;
	__u64 window_ns;
	__u64 round_ns;
	__u64 cycle_ns;		 /* the time for which one firing of one timer stands */
	__s32 cgroup_controller; /* index of a v1 controller, or -1 for the v2 hierarchy */
	__u32 target;
	__u32 follow_children;
	__u32 stack_limit_bytes;
	__u32 cpus_per_ring;
	__u32 ring_bytes;
	__u32 off_cpu_ring_bytes;
	__u32 off_cpu_ring;
	__u32 wall;
	__u32 interrupt_cost_ns; /* the least that a hardware interrupt takes */
	__u32 samples_events;	 /* rather than time */
	__u32 counts_work;	 /* the CPUs have hardware counters */
};

/* One timer of one CPU. The loader writes it when it deals the timer. */
struct timer_slot {
	__u64 due_ns;	     /* of the dealt firing; zero once that has happened */
	__u64 coast_from_ns; /* other firings before this fall in a time already paid for */
	__u64 period_ns;
	__u64 round;
};

/* A task that a thread waited for: it had the CPU, or wrote the thread's input. */
struct other_task {
	__u32 pid;
	__u32 tid;
	char name[NAME_BYTES];
};

struct known_task {
	__u64 fingerprint;
	struct other_task task;
};

/* Each CPU writes only its own; the loader reads them through a shared mapping. */
struct cpu_state {
	__u64 firings;
	__u64 taken;
	__u64 lost_samples;
	__u64 bare_samples; /* sent without their stack bytes */
	__u64 lost_marks;
	__u64 lost_threads;	   /* for which the kernel had no memory to spare */
	__u64 part_ns[PART_COUNT]; /* of the target's threads */
	__u64 workers_blocked_ns;  /* in the midst of their work, rather than at a barrier */
	__u64 probes_paid_until_ns;
	__u64 long_runner_left_ns;
	struct known_task long_runner; /* the last task to keep this CPU for long */
	__u64 interrupt_entered_ns;
	__u32 interrupt_depth;
	__u32 interrupt;
	__s32 packet_sender; /* the task that last asked for packets to be received here, or 0 */
} __attribute__((aligned(64)));

/* What the loader and the programs both change while they run. */
struct controls {
	__u64 start_ns;	 /* of the first window */
	__u64 origin_ns; /* of the first round */
	struct probe_controls probes;
	__u64 sleep_samples;   /* taken without --wall */
	__u64 latest_sleep_ns; /* when the newest of the sleeps that they were of began */
	__u32 sampling;
	__u32 last_serial;
	__u32 lost_ends;	 /* of threads, to a full ring */
	__u32 python_generation; /* changes whenever the loader forgets the names of Python code */
};

/* In and out of the program that names kernel addresses. */
struct kernel_name_query {
	__u64 address;
	char name[256];
};

enum record_kind {
	RECORD_SAMPLE = 1,
	RECORD_TIMES,
	RECORD_MARK,
	RECORD_ANNOTATION,
	RECORD_PYTHON_CODE, /* see python_records.h */
	/* These come from perf's side band; see user/sources/sideband.h. */
	RECORD_MAP,
	RECORD_FORK,
	RECORD_EXEC,
	RECORD_EXIT,
	RECORD_SIDEBAND_LOST,
};

struct record_header {
	__u32 kind;
	__u32 size_bytes; /* with this header, and a multiple of 8 */
	__u64 time_ns;	  /* CLOCK_MONOTONIC, outside any time namespace */
};

/* Who a record is about. Ids are zero for kernel threads outside our PID namespace. */
struct who {
	__u32 serial; /* never reused, unlike the ids */
	__u32 pid;
	__u32 tid;
	__u32 cpu;
	char name[NAME_BYTES];
};

enum sample_flag {
	SAMPLE_DEALT = 1 << 0,
	SAMPLE_USER = 1 << 1,	/* has user registers: no kernel thread, nor inside exec or exit */
	SAMPLE_COMPAT = 1 << 2, /* of a 32-bit process */
	SAMPLE_STACK_TOP = 1 << 3,  /* the stack bytes reach the top of the thread's stack */
	SAMPLE_SAME_STACK = 1 << 4, /* that of the thread's last sample in this state */
	SAMPLE_WAITING = 1 << 5,    /* inside a barrier or another call that waits, busy or not */
	SAMPLE_BETWEEN_REGIONS = 1 << 6, /* an OpenMP master: it waits for its team, or works */
	SAMPLE_COLLECTS = 1 << 7,	 /* this and the next two: by the interpreter's own state */
	SAMPLE_HOLDS_GIL = 1 << 8,
	SAMPLE_AWAITS_GIL = 1 << 9,
	SAMPLE_V8_FRAMES = 1 << 10,    /* its script frames are V8's, and not Python's */
	SAMPLE_SPANS_STACKS = 1 << 11, /* its callers lie on another stack */
	SAMPLE_ON_GOROUTINE = 1 << 12, /* Go has not left that for the system's stack */
};

struct script_frame {
	__u64 code_id; /* in V8, the SharedFunctionInfo */
	/*
	 * A place in the native frame that runs it, in bytes above the sample's stack pointer. In
	 * Python it is zero unless native code called this frame.
	 */
	__u32 entry_height;
	__u32 instruction; /* in Python, the index of the 16-bit unit */
};

/* What a frame pointer pointed at. */
struct chain_link {
	__u64 address;
	__u64 next_address;
	__u64 return_address;
};

/*
 * Followed by, in this order:
 *   kernel_frames  addresses, leaf first;
 *   chain_links    links from a frame pointer upwards, where the stack bytes may not have them;
 *   stack_bytes    bytes from the stack pointer upwards, with zeros for absent pages;
 *   script_frames  frames, leaf first, which end where the record does.
 */
struct sample_record {
	struct record_header header;
	struct who who;
	__u64 round;
	__u64 predecessor_ns; /* the time of the sample before it on the path, or 0 */
	__u64 start_stack;    /* the stack pointer with which the process began */
	__u64 goroutine_sp;   /* where Go has left a goroutine for the system's stack; or 0 */
	__u64 below_sp;	      /* the word there, in which some assembly keeps its frame's address */
	__u64 registers[REGISTER_COUNT];
	__u32 flags;
	__u32 state; /* enum thread_state */
	__u32 kernel_frames;
	__u32 chain_links;
	__u32 stack_bytes;
	__u32 weight; /* the rounds that it stands for: 1, unless it was taken off the CPU */
	__u32 script_frames;
	__u32 script_cut;   /* they stop short of their root */
	__u32 others_awake; /* the target's threads that are not blocked */
	__u32 wait_place;   /* the CALL_PLACE of the probed call in which it waits, or 0 */
};

/* A thread's waits for input from pipes and sockets, so far. */
struct input_totals {
	__u64 blocked_ns;
	__u64 waits;
	__u64 bytes; /* that were there as each wait ended */
	__u64 fed_by_parent;
	struct other_task feeder; /* who has mostly written them of late, if anyone */
};

enum times_reason {
	TIMES_FIRST, /* the thread has joined the target */
	TIMES_WINDOW,
	TIMES_LAST,
};

/*
 * A thread's time so far: `settled_ns` up to `since_ns`, and from there to the record's time one
 * unbroken stretch on or off the CPU, made up of `stretch_ns`.
 */
struct times_record {
	struct record_header header;
	struct who who;
	__u32 reason;
	__u32 creator; /* the serial of the thread that started it, or 0 */
	struct other_task preempted_by;
	struct input_totals input;
	__u64 exit_token; /* if the thread is ending of its own accord: the last sample on its path
			   */
	__u32 rounds_owed[2]; /* with --wall, in the last: unsampled time runnable, and blocked */
	__u64 since_ns;
	__u64 settled_ns[PART_COUNT];
	__u64 stretch_ns[PART_COUNT];
};

enum interrupt_class {
	INTERRUPT_DEVICE = 1 << 24, /* plus its number */
	INTERRUPT_SOFT = 2 << 24,   /* plus its vector */
	INTERRUPT_TIMER = 3 << 24,
	INTERRUPT_CALL = 4 << 24,
};

#define INTERRUPT_CLASS(interrupt) ((interrupt) & ~(INTERRUPT_DEVICE - 1))

#define ANNOTATION_TEXT_BYTES 48 /* CPROF_MAX_TEXT_BYTES and a NUL */

/* What a program says about its work. It has no totals, as it moves no worker on. */
struct annotation_record {
	struct record_header header;
	struct who who;
	__u32 kind; /* enum mark_kind */
	__u32 generation;
	__s32 stage; /* this and the next: of a fragment */
	__s32 microbatch;
	__s64 value; /* of a gauge */
	char name[ANNOTATION_TEXT_BYTES];
	char label[ANNOTATION_TEXT_BYTES];
};

/* Each CPU has one of each in the map `work_counters`. */
enum work_counter {
	WORK_INSTRUCTIONS,
	WORK_CYCLES,
	WORK_COUNTERS,
};

/* What the counters gave for a part of a thread's running time. */
struct work_counts {
	__u64 counted_ns;
	__u64 counts[WORK_COUNTERS];
};

struct mark_record {
	struct record_header header;
	struct who who;
	__u16 kind;	     /* enum mark_kind */
	__u16 return_unseen; /* an arrival that no departure will follow */
	__u32 generation;
	__u64 address; /* where the call returns to, or a region's function */
	__u64 key[2];  /* which barrier or region; or which step, and whether it is in a wait */
	__u64 total_ns[PART_COUNT];
	struct work_counts work;
	__u32 depth;			/* of a call, in bytes of stack */
	__u32 script_place;		/* a hash of where its Python code is, or 0 */
	struct other_task preempted_by; /* since its last mark */
	__u32 interrupt;		/* the one that took most of its time since then */
	__u32 left_wait_us; /* how long ago a sample saw that an unseen return was past, or 0 */
};
