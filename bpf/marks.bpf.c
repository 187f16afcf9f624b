/*
 * The one program behind every uprobe. It sends a mark, with the thread's totals, when a worker
 * arrives, departs or begins a step, and an annotation for a fragment or a gauge.
 *
 * There are no return probes: they would leave a false address in the stacks that we copy. A call
 * notes where it will return to, and the loader puts a plain probe there. Until it has, such calls
 * are only reported as unknown.
 */
#include "account.h"
#include "arch.h"

/* Where glibc's pthread_barrier_t says that processes share it, and how. */
#define BARRIER_SHARED_OFFSET 12
#define BARRIER_SHARED 128
#define PAGE_OFFSET_MASK 0xfff

/* The value tells whether the place could be probed. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct probed_place);
	__type(value, __u32);
} probed_places SEC(".maps");

struct mark {
	enum mark_kind kind;
	bool urgent; /* the loader has to act on it */
	__u64 address;
	__u64 key[2];
};

static __always_inline void read_totals(const struct thread *thread, struct task_struct *task,
					struct mark_record *record)
{
	record->header.time_ns = bpf_ktime_get_ns();
	measure_stretch(thread, task, record->header.time_ns, record->total_ns);
#pragma unroll
	for (int part = 0; part < PART_COUNT; part++)
		record->total_ns[part] += thread->settled_ns[part];
}

static __always_inline void count_lost_mark(void)
{
	struct cpu_state *cpu = this_cpu();

	__sync_fetch_and_add(&controls.era, 1);
	if (cpu)
		cpu->lost_marks++;
}

static __noinline void send_mark(struct thread *thread, const struct mark *mark)
{
	struct task_struct *task = bpf_get_current_task_btf();
	void *ring = this_ring();
	struct mark_record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record) {
		count_lost_mark();
		return;
	}
	__u64 since_ns = *(volatile __u64 *)&thread->since_ns;

	/* A switch or a sample may settle the stretch under us. It will not do so twice running. */
	read_totals(thread, task, record);
	barrier();
	if (since_ns != thread->since_ns)
		read_totals(thread, task, record);
	record->header.kind = RECORD_MARK;
	record->header.size_bytes = sizeof(*record);
	record->who = thread->who;
	record->who.cpu = bpf_get_smp_processor_id();
	record->kind = mark->kind;
	record->era = thread->era;
	record->address = mark->address;
	record->key[0] = mark->key[0];
	record->key[1] = mark->key[1];
	record->preempted_by = thread->preempted_by;
	record->interrupt = thread->interrupt_vote.candidate;
	thread->preempted_by_vote.lead_ns = thread->interrupt_vote.lead_ns = 0;
	bpf_ringbuf_submit(record, mark->urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(ring));
}

/* A string that cannot be read, NULL among them, stays empty. */
static __always_inline void send_annotation(const struct thread *thread,
					    const struct saved_registers *regs, enum mark_kind kind)
{
	__u64 first = ARGUMENT_1(regs), second = ARGUMENT_2(regs), third = ARGUMENT_3(regs);
	void *ring = this_ring();
	struct annotation_record *record =
		ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record) {
		count_lost_mark();
		return;
	}
	*record = (struct annotation_record){ { RECORD_ANNOTATION, sizeof(*record),
						bpf_ktime_get_ns() },
					      thread->who,
					      kind,
					      thread->era,
					      (__s32)second,
					      (__s32)third,
					      .value = (__s64)third };
	if (first)
		bpf_probe_read_user_str(record->name, sizeof(record->name), (void *)first);
	if (kind == MARK_GAUGE && second)
		bpf_probe_read_user_str(record->label, sizeof(record->label), (void *)second);
	bpf_ringbuf_submit(record, wakeup_flag(ring));
}

static __always_inline __u32 *find_place(const struct thread *thread, __u64 address)
{
	struct probed_place place = { address, thread->who.pid };
	__u32 *probed = bpf_map_lookup_elem(&probed_places, &place);

	place.address = ALL_OTHER_PLACES;
	return probed ?: bpf_map_lookup_elem(&probed_places, &place);
}

/* True if we shall see the call return. If we do not know yet, the steps under way are void. */
static __always_inline bool will_see_return(struct thread *thread, __u64 address)
{
	__u32 *probed = find_place(thread, address);

	if (probed)
		return *probed;
	__sync_fetch_and_add(&controls.era, 1);
	send_mark(thread, &(struct mark){ MARK_UNKNOWN_RETURN, true, .address = address });
	return false;
}

static __always_inline bool is_in_wait(const struct thread *thread, __u64 sp)
{
	return thread->wait_return && sp <= thread->wait_sp;
}

static __always_inline void on_wait(struct thread *thread, const struct saved_registers *regs,
				    __u64 cookie)
{
	struct mark mark = { COOKIE_KIND(cookie), .key = { COOKIE_JOB(cookie) } };

	/* One barrier function may call another. Only the outermost counts. */
	if (is_in_wait(thread, regs->sp))
		return;
	mark.address = return_address_at_entry(regs);
	if (!will_see_return(thread, mark.address))
		return;
	if (mark.kind == MARK_PTHREAD_BARRIER) {
		__u32 shared = 0;

		mark.key[0] = ARGUMENT_1(regs);
		bpf_probe_read_user(&shared, sizeof(shared),
				    (void *)mark.key[0] + BARRIER_SHARED_OFFSET);
		mark.key[1] = shared == BARRIER_SHARED ? 0 : thread->who.pid;
		if (shared == BARRIER_SHARED) /* each process may have it at another address */
			mark.key[0] &= PAGE_OFFSET_MASK;
	}
	thread->wait_return = mark.address;
	thread->wait_sp = regs->sp;
	thread->working = false;
	send_mark(thread, &mark);
}

/* A region that begins inside another is a part of that one's work. */
static __always_inline bool is_nested(const struct thread *thread, __u64 sp)
{
	return thread->region_return && sp < thread->region_sp;
}

static __always_inline void on_region_fork(struct thread *thread,
					   const struct saved_registers *regs, enum mark_kind kind)
{
	/* GOMP_parallel(function, data, ...) and __kmpc_fork_call(place, count, function, ...) */
	__u64 first = ARGUMENT_1(regs), second = ARGUMENT_2(regs);
	__u64 third = ARGUMENT_3(regs), fourth = ARGUMENT_4(regs);

	barrier();
	struct mark mark = { kind, .address = first, .key = { second } };

	if (is_nested(thread, regs->sp))
		return;
	if (kind == MARK_FORK_LLVM) {
		mark.address = third;
		mark.key[0] = (__u32)second ? fourth : 0;
	}
	thread->is_master = true;
	mark.key[1] = return_address_at_entry(regs);
	mark.urgent = !find_place(thread, mark.address);
	send_mark(thread, &mark);
}

static __always_inline void on_region_begin(struct thread *thread,
					    const struct saved_registers *regs)
{
	__u64 returns_to = return_address_at_entry(regs);

	if (is_nested(thread, regs->sp) || !will_see_return(thread, returns_to))
		return;
	thread->region_return = returns_to;
	thread->region_sp = regs->sp;
	thread->idles = false;
	thread->working = true;
	send_mark(thread, &(struct mark){ MARK_REGION_BEGIN,
					  false,
					  regs->pc,
					  { ARGUMENT_1(regs), ARGUMENT_3(regs) } });
}

/* Both can hold at once, where a region ends by jumping to a barrier. */
static __always_inline void on_return(struct thread *thread, const struct saved_registers *regs)
{
	if (regs->pc == thread->wait_return && regs->sp >= thread->wait_sp) {
		thread->wait_return = 0;
		thread->working = !thread->idles;
		send_mark(thread, &(struct mark){ .kind = MARK_DEPART });
	}
	if (regs->pc == thread->region_return && regs->sp >= thread->region_sp) {
		thread->region_return = 0;
		thread->idles = !thread->is_master;
		thread->working = false;
		send_mark(thread, &(struct mark){ .kind = MARK_REGION_END });
	}
}

/* Each hit moves the CPU's account on. Once it passes the present, the probes must go. */
static __always_inline bool within_budget(struct thread *thread)
{
	struct cpu_state *cpu = this_cpu();
	__u64 now_ns = bpf_ktime_get_ns();

	if (!cpu)
		return false;
	if (cpu->probes_paid_until_ns + settings.probe_allowance_ns < now_ns)
		cpu->probes_paid_until_ns = now_ns - settings.probe_allowance_ns;
	cpu->probes_paid_until_ns += settings.probe_hit_ns;
	if (controls.probes_paused)
		return false;
	if (cpu->probes_paid_until_ns <= now_ns + controls.probe_credit_ns)
		return true;
	controls.probes_paused = true;
	send_mark(thread, &(struct mark){ MARK_OVER_BUDGET, .urgent = true });
	return false;
}

SEC("uprobe")
int on_probe(struct saved_registers *regs)
{
	struct thread *thread = known_thread(bpf_get_current_task_btf());
	__u64 cookie = bpf_get_attach_cookie(regs);
	enum mark_kind kind = COOKIE_KIND(cookie);

	if (!thread || !within_budget(thread))
		return 0;
	/* After a gap in the probes, the call that we were in may be long over. */
	if (thread->attachment != controls.attachment)
		thread->wait_return = thread->region_return = thread->idles = 0;
	thread->attachment = controls.attachment;
	thread->era = controls.era;

	switch (kind) {
	case MARK_FORK_GNU:
	case MARK_FORK_LLVM:
		on_region_fork(thread, regs, kind);
		break;
	case MARK_REGION_BEGIN:
		on_region_begin(thread, regs);
		break;
	case MARK_RETURN:
		on_return(thread, regs);
		break;
	case MARK_STEP:
	case MARK_NUMBERED_STEP:
	case MARK_ARRIVE:
		thread->idles = kind == MARK_ARRIVE;
		thread->working = !thread->idles && !is_in_wait(thread, regs->sp);
		send_mark(thread,
			  &(struct mark){ kind,
					  false,
					  regs->pc,
					  { ARGUMENT_1(regs), is_in_wait(thread, regs->sp) } });
		break;
	case MARK_FRAGMENT_BEGIN:
	case MARK_FRAGMENT_END:
	case MARK_GAUGE:
		send_annotation(thread, regs, kind);
		break;
	default:
		on_wait(thread, regs, cookie);
	}
	return 0;
}
