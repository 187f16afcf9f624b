/*
 * Sends a sample with the part of the user stack that is in use. User space unwinds it.
 *
 * `remote` is a constant at each call: false when the task is the interrupted one, true when a
 * sleepable program reads another task.
 */
#pragma once

#include "arch.h"
#include "awake.h"
#include "go.h"
#include "meetings.h"
#include "python.h"
#include "v8.h"
#include "walkers.h"

/* With no known top, as on a fiber or goroutine, this much serves the innermost frames. */
#define BLIND_COPY_BYTES 16384

/* A top further away than this belongs to some other stack. */
#define MAX_STACK_SPAN_BYTES (64 << 20)

/* Where a sample is put together until its size is known. */
struct draft {
	struct sample_record record;
	__u64 kernel[MAX_KERNEL_FRAMES];
	struct chain_link chain[MAX_CHAIN_LINKS];
	struct python_walk python;
	struct goroutine goroutine;
};

/* How far the stack in use reaches above `sp`, or 0 if that is unknown. */
static __always_inline __u64 stack_span(struct task_struct *task, __u64 sp, __u64 start_stack,
					bool remote)
{
	/* One word more, so that a thread at its very first instruction has a span too. */
	__u64 main_span = start_stack - sp + sizeof(__u64);
	__u64 pointer = thread_pointer(task);
	__u64 first_word = 0;
	/* A main thread's block is on no stack, unless it was forked from another thread. */
	bool may_top_stack = task->pid != task->tgid || task->flags & PF_FORKNOEXEC;

	if (may_top_stack && pointer - sp < LESSER(main_span, MAX_STACK_SPAN_BYTES)) {
		read_user(&first_word, sizeof(first_word), pointer, task, remote);
		if (thread_pointer_tops_stack(pointer, first_word))
			return pointer - sp;
	}
	return main_span < MAX_STACK_SPAN_BYTES ? main_span : 0;
}

struct chain_walk {
	struct draft *draft;
	struct task_struct *task;
	__u64 address;
	__u64 second; /* where the chain goes on after its first link, if not by that; or 0 */
};

static __always_inline long follow_link(__u32 index, struct chain_walk *walk, bool remote)
{
	__u64 at = index;

	barrier_var(at);
	if (at >= MAX_CHAIN_LINKS)
		return 1;
	struct chain_link *link = &walk->draft->chain[at];

	link->address = walk->address;
	if (read_stack(&link->next_address, 2 * sizeof(__u64), link->address, walk->task, remote))
		return 1;
	walk->draft->record.chain_links = index + 1;
	walk->address = index || !walk->second ? link->next_address : walk->second;
	return link->next_address == link->address;
}

static long follow_own_link(__u32 index, struct chain_walk *walk)
{
	return follow_link(index, walk, false);
}

static long follow_remote_link(__u32 index, struct chain_walk *walk)
{
	return follow_link(index, walk, true);
}

/* Gives the span of a goroutine that is on its own stack. Else it aims the chain at that stack. */
static __always_inline __u64 walk_go(struct chain_walk *chain, const struct go_walker *walker,
				     bool remote)
{
	struct sample_record *record = &chain->draft->record;
	struct goroutine *goroutine = &chain->draft->goroutine;
	__u64 sp = record->registers[REGISTER_SP];
	bool at_work;

	if (!read_goroutine(goroutine, &at_work, walker, chain->task, remote))
		return 0;
	if (sp >= goroutine->stack_low && sp < goroutine->stack_high) {
		record->flags |= SAMPLE_ON_GOROUTINE;
		return goroutine->stack_high - sp;
	}
	/* A call of the vDSO leaves `g` as it is, and keeps the frame pointers. */
	record->flags |= SAMPLE_SPANS_STACKS;
	if (!at_work) {
		chain->address = record->goroutine_sp = goroutine->saved_sp;
		chain->second = goroutine->saved_fp[0] ?: goroutine->saved_fp[1];
	}
	return 0;
}

/* Fills in the registers, and decides how much of the stack goes with them. */
static __always_inline void draft_user_part(struct draft *draft, struct task_struct *task,
					    bool remote)
{
	struct sample_record *record = &draft->record;

	/* Within exec, the registers are the old program's while the memory may be the new one's.
	 */
	record->start_stack = task->mm ? task->mm->start_stack : 0;
	if (!record->start_stack || task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING) ||
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return;
	record->flags |= SAMPLE_USER;
	if (read_user_registers(task, record->registers))
		record->flags |= SAMPLE_COMPAT;
	const struct walker *walker = walker_of(task, record->who.pid);
	struct chain_walk chain = { .draft = draft,
				    .task = task,
				    .address = record->registers[REGISTER_FP] };
	__u64 sp = record->registers[REGISTER_SP], span = 0;

	if (!remote) /* a function that calls another keeps nothing there */
		bpf_probe_read_user(&record->below_sp, sizeof(__u64), (void *)sp - sizeof(__u64));
	if (walker && walker->kind == WALKER_PYTHON)
		walk_python(&draft->python, walker, record, task, remote);
	else if (walker && walker->kind == WALKER_V8)
		walk_v8(&draft->python, &walker->v8, record, task, remote);
	else if (walker && walker->kind == WALKER_GO)
		span = walk_go(&chain, &walker->go, remote);
	span = span ?: stack_span(task, sp, record->start_stack, remote);
	record->stack_bytes = LESSER(span ?: BLIND_COPY_BYTES, settings.stack_limit_bytes);
	if (span && span <= settings.stack_limit_bytes && !(record->flags & SAMPLE_SPANS_STACKS))
		record->flags |= SAMPLE_STACK_TOP;
	else
		bpf_loop(MAX_CHAIN_LINKS, remote ? follow_remote_link : follow_own_link, &chain, 0);
}

struct stack_copy {
	struct bpf_dynptr *out;
	struct task_struct *task;
	const volatile struct sample_record *record;
};

/*
 * The verifier wants room for a whole piece at every offset, so the record has that much spare.
 * Nothing is carried from one piece to the next, so it need not walk the loop for each.
 */
static __always_inline long copy_piece(__u32 index, const struct stack_copy *copy, bool remote)
{
	const volatile struct sample_record *record = copy->record;
	__u64 sp = record->registers[REGISTER_SP], end = sp + record->stack_bytes;
	__u64 page = (sp & ~(STACK_PIECE_BYTES - 1ULL)) + (__u64)index * STACK_PIECE_BYTES;
	__u64 from = index ? page : sp;

	if (from >= end)
		return 1;
	__u32 stack_offset = record->header.size_bytes - ((record->stack_bytes + 7) & ~7) -
			     record->script_frames * sizeof(struct script_frame);
	void *to = bpf_dynptr_data(copy->out, stack_offset + (from - sp), STACK_PIECE_BYTES);
	__u64 bytes = LESSER(end, page + STACK_PIECE_BYTES) - from;

	barrier_var(bytes);
	if (!to || bytes > STACK_PIECE_BYTES)
		return 1;
	read_stack(to, bytes, from, copy->task, remote);
	return 0;
}

static long copy_own_piece(__u32 index, struct stack_copy *copy)
{
	return copy_piece(index, copy, false);
}

static long copy_remote_piece(__u32 index, struct stack_copy *copy)
{
	return copy_piece(index, copy, true);
}

static __always_inline void copy_stack(struct bpf_dynptr *out,
				       const volatile struct sample_record *record,
				       struct task_struct *task, bool remote)
{
	struct stack_copy copy = { out, task, record };

	bpf_loop(settings.stack_limit_bytes / STACK_PIECE_BYTES + 2,
		 remote ? copy_remote_piece : copy_own_piece, &copy, 0);
}

enum sent {
	SENT_NOTHING,
	SENT_BARE,
	SENT_WHOLE,
};

/* `switches`, if given, must not change while we copy: else the thread ran, and we send nothing. */
static __always_inline enum sent send_sample(struct draft *draft, struct task_struct *task,
					     const volatile __u32 *switches, __u32 switches_before)
{
	volatile struct sample_record *record = &draft->record;
	enum sent sent = SENT_WHOLE;
	void *ring = ring_for(switches != NULL);
	struct bpf_dynptr out;

	if (!ring)
		return SENT_NOTHING;
	/* The last quarter of a ring is kept for records without stack bytes. */
	if (record->stack_bytes &&
	    bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) + record->stack_bytes >
		    ring_bytes(switches != NULL) / 4ULL * 3) {
		record->stack_bytes = record->chain_links = 0;
		record->flags &= ~SAMPLE_STACK_TOP;
		sent = SENT_BARE;
	}
	__u64 head_bytes = sizeof(*record) + record->kernel_frames * sizeof(__u64);
	__u64 chain_bytes = record->chain_links * sizeof(struct chain_link);

	barrier_var(head_bytes);
	barrier_var(chain_bytes);
	if (head_bytes > offsetof(struct draft, chain) || chain_bytes > sizeof(draft->chain))
		return SENT_NOTHING;
	__u64 script_bytes = record->script_frames * sizeof(struct script_frame);

	barrier_var(script_bytes);
	if (script_bytes > sizeof(draft->python.frames))
		return SENT_NOTHING;
	record->header.size_bytes =
		(head_bytes + chain_bytes + record->stack_bytes + script_bytes + 7) & ~7;
	__u32 spare_bytes = record->stack_bytes ? STACK_PIECE_BYTES : 0;

	if (bpf_ringbuf_reserve_dynptr(ring, record->header.size_bytes + spare_bytes, 0, &out)) {
		bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
		return SENT_NOTHING;
	}
	bpf_dynptr_write(&out, 0, draft, head_bytes, 0);
	bpf_dynptr_write(&out, head_bytes, draft->chain, chain_bytes, 0);
	bpf_dynptr_write(&out, record->header.size_bytes - script_bytes, draft->python.frames,
			 script_bytes, 0);
	copy_stack(&out, record, task, switches != NULL);
	if (switches && *switches != switches_before) {
		bpf_ringbuf_discard_dynptr(&out, BPF_RB_NO_WAKEUP);
		return SENT_NOTHING;
	}
	bpf_ringbuf_submit_dynptr(&out, wakeup_flag(ring, switches != NULL));
	return sent;
}

static __always_inline void begin_draft(struct draft *draft, struct thread *thread, __u64 now_ns)
{
	catch_up(thread);
	/* Member by member, since a whole record on the stack is more than older verifiers allow.
	 */
	__builtin_memset(&draft->record, 0, sizeof(draft->record));
	draft->record.header = (struct record_header){ .kind = RECORD_SAMPLE, .time_ns = now_ns };
	draft->record.who = thread->who;
	draft->record.round = (now_ns - controls.origin_ns) / settings.round_ns;
	draft->record.predecessor_ns = token_of(thread);
	draft->record.weight = 1;
	draft->record.others_awake = others_awake(thread);
	const struct probe_group *group = probe_group_of(thread);

	if (!group || thread->burst != group->burst || group->paused_ns)
		return;
	if (thread->wait_return && thread->return_is_probed)
		draft->record.wait_place = thread->wait_place;
	if ((thread->wait_return && thread->return_is_probed) || thread->idles)
		draft->record.flags = SAMPLE_WAITING;
	else if (thread->is_master && !thread->region_return)
		draft->record.flags = SAMPLE_BETWEEN_REGIONS;
}

/* Once the sample is in its ring. A thread that was woken meanwhile keeps what it was handed. */
static __always_inline void become_token(struct thread *thread, const struct sample_record *sample)
{
	__sync_val_compare_and_swap(&thread->token, sample->predecessor_ns, sample->header.time_ns);
	update_meeting(thread);
}

static __always_inline __u32 count_frames(long stack_bytes)
{
	return stack_bytes > 0 ? stack_bytes / sizeof(__u64) : 0;
}
