/*
 * The one program behind every uprobe. It sends a mark, with the thread's totals, when a worker
 * arrives, departs or begins a step, and an annotation for a fragment or a gauge.
 *
 * There are no return probes: they would leave a false address in the stacks that we copy. A call
 * notes where it will return to, and the loader puts a plain probe there. Until it has, such calls
 * are only reported as unknown. Where it cannot, user space infers the departure.
 */
#include "account.h"
#include "arch.h"
#include "meetings.h"
#include "probe_budget.h"
#include "script_place.h"
#include "work_counts.h"

/* Where glibc's pthread_barrier_t says that processes share it, and how. */
#define BARRIER_SHARED_OFFSET 12
#define BARRIER_SHARED 128
#define PAGE_OFFSET_MASK 0xfff

/* Two of a rank's calls that lie so close, in time and further on in the code, are one wait. */
#define RUN_ON_NS 3000
#define RUN_ON_BYTES 256

/* The value tells whether the site could be probed. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct learnt_site);
	__type(value, __u32);
} learnt_sites SEC(".maps");

/* By PID. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 4 * MAX_PROBE_GROUPS);
	__type(key, __u32);
	__type(value, struct group_member);
} group_members SEC(".maps");

/* A hit, as if the probe were on its site. */
struct hit {
	const struct saved_registers *regs;
	enum mark_kind kind;
	__u64 pc;
	__u64 sp;
	bool is_in_loop;
	__u64 time_ns;
};

struct mark {
	enum mark_kind kind;
	bool urgent; /* the loader has to act on it */
	__u64 address;
	__u64 key[2];
	bool return_unseen;
	__u32 depth, script_place;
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

static __always_inline void void_steps(const struct thread *thread)
{
	struct probe_group *group = probe_group_of(thread);

	if (group)
		group->generation = __sync_fetch_and_add(&controls.probes.last_generation, 1) + 1;
}

static __always_inline void count_lost_mark(const struct thread *thread)
{
	struct cpu_state *cpu = this_cpu();

	void_steps(thread);
	if (cpu)
		cpu->lost_marks++;
}

static __always_inline void fill_mark(struct thread *thread, const struct mark *mark,
				      struct mark_record *record)
{
	struct task_struct *task = bpf_get_current_task_btf();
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
	record->return_unseen = mark->return_unseen;
	record->generation = thread->generation;
	record->address = mark->address;
	record->key[0] = mark->key[0];
	record->key[1] = mark->key[1];
	count_work(thread);
	record->work = thread->work;
	record->depth = mark->depth;
	record->script_place = mark->script_place;
	record->preempted_by = thread->preempted_by;
	record->interrupt = thread->interrupt_vote.candidate;
	record->left_wait_us =
		thread->left_wait_ns ? (record->header.time_ns - thread->left_wait_ns) / 1000 : 0;
	thread->left_wait_ns = 0;
	thread->preempted_by_vote.lead_ns = thread->interrupt_vote.lead_ns = 0;
}

static __noinline void send_mark(struct thread *thread, const struct mark *mark)
{
	void *ring = this_ring();

	if (ring && thread->departure.header.time_ns &&
	    bpf_ringbuf_output(ring, &thread->departure, sizeof(thread->departure),
			       BPF_RB_NO_WAKEUP))
		count_lost_mark(thread);
	thread->departure.header.time_ns = 0;
	struct mark_record *record = ring ? bpf_ringbuf_reserve(ring, sizeof(*record), 0) : NULL;

	if (!record) {
		count_lost_mark(thread);
		return;
	}
	fill_mark(thread, mark, record);
	bpf_ringbuf_submit(record, mark->urgent ? BPF_RB_FORCE_WAKEUP : wakeup_flag(ring, false));
}

/*
 * MPI_Send with MPI_Wait right after it is the usual way to exchange a halo, and as one wait it
 * takes half the marks. So such a departure goes out only with the next mark, if at all.
 */
static __noinline void hold_departure(struct thread *thread)
{
	fill_mark(thread, &(struct mark){ .kind = MARK_DEPART }, &thread->departure);
	thread->departed_from = thread->wait_return;
}

static __always_inline bool runs_on(const struct thread *thread, const struct hit *hit,
				    __u64 returns_to)
{
	return hit->kind == MARK_MPI_EXCHANGE && hit->sp == thread->wait_sp &&
	       hit->time_ns - thread->departure.header.time_ns < RUN_ON_NS &&
	       returns_to - thread->departed_from - 1 < RUN_ON_BYTES;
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
		count_lost_mark(thread);
		return;
	}
	*record = (struct annotation_record){ { RECORD_ANNOTATION, sizeof(*record),
						bpf_ktime_get_ns() },
					      thread->who,
					      kind,
					      thread->generation,
					      (__s32)second,
					      (__s32)third,
					      .value = (__s64)third };
	if (first)
		bpf_probe_read_user_str(record->name, sizeof(record->name), (void *)first);
	if (kind == MARK_GAUGE && second)
		bpf_probe_read_user_str(record->label, sizeof(record->label), (void *)second);
	bpf_ringbuf_submit(record, wakeup_flag(ring, false));
}

static __always_inline __u32 *find_site(const struct thread *thread, __u64 address)
{
	struct learnt_site site = { address, thread->who.pid };
	__u32 *probed = bpf_map_lookup_elem(&learnt_sites, &site);

	site.address = ALL_OTHER_SITES;
	return probed ?: bpf_map_lookup_elem(&learnt_sites, &site);
}

/* Whether we shall see the call return. If we do not know yet, the steps under way are void. */
static __always_inline __u32 *find_return(struct thread *thread, enum mark_kind kind, __u64 address)
{
	__u32 *probed = find_site(thread, address);

	if (!probed) {
		void_steps(thread);
		send_mark(thread, &(struct mark){ .kind = MARK_UNKNOWN_RETURN,
						  .urgent = true,
						  .address = address,
						  .key = { kind } });
	}
	return probed;
}

/* With no probe on the return, the stack has to tell a call within the wait from the next wait. */
static __always_inline bool is_in_wait(const struct thread *thread, const struct hit *hit)
{
	if (!thread->wait_return || hit->sp > thread->wait_sp)
		return false;
	return thread->return_is_probed || (hit->pc != thread->wait_entry &&
					    stack_shows_call(thread->wait_sp, thread->wait_return));
}

static __always_inline void identify_barrier(const struct thread *thread, const struct hit *hit,
					     struct mark *mark)
{
	__u32 shared = 0;

	mark->key[0] = ARGUMENT_1(hit->regs);
	bpf_probe_read_user(&shared, sizeof(shared), (void *)mark->key[0] + BARRIER_SHARED_OFFSET);
	mark->key[1] = shared == BARRIER_SHARED ? 0 : thread->who.pid;
	if (shared == BARRIER_SHARED) /* each process may have it at another address */
		mark->key[0] &= PAGE_OFFSET_MASK;
}

static __always_inline __u64 barrier_key(const struct thread *thread, const struct mark *mark)
{
	__u64 team = mark->kind == MARK_OPENMP_BARRIER	? thread->who.pid
		     : mark->kind == MARK_NAMED_BARRIER ? thread->probe_group
							: mark->key[0];

	return meeting_key(mark->kind, team, mark->key[1]);
}

static __always_inline void on_wait(struct thread *thread, const struct hit *hit, __u32 mpi_job)
{
	struct mark mark = { .kind = hit->kind };

	/* One barrier function may call another. Only the outermost counts. */
	if (is_in_wait(thread, hit))
		return;
	mark.address = return_address_at_entry(hit->regs, hit->sp);
	const __u32 *probed = find_return(thread, hit->kind, mark.address);

	/* Only a barrier's end can be inferred: it is when the last one comes. */
	if (!probed || (!*probed && (!MARK_IS_BARRIER(hit->kind) || hit->is_in_loop)))
		return;
	if (runs_on(thread, hit, mark.address)) {
		thread->departure.header.time_ns = 0;
		thread->wait_return = mark.address;
		thread->working = false;
		return;
	}
	if (hit->kind == MARK_PTHREAD_BARRIER)
		identify_barrier(thread, hit, &mark);
	else if (MARK_IS_MPI(hit->kind))
		mark.key[0] = mpi_job;
	if (MARK_IS_MPI(hit->kind) || hit->kind == MARK_NAMED_BARRIER) {
		mark.depth = bpf_get_current_task_btf()->mm->start_stack - hit->sp;
		mark.script_place = script_place_of(thread);
	}
	thread->wait_place = CALL_PLACE(mark.address, mark.script_place);
	thread->wait_may_run_on = hit->kind == MARK_MPI_EXCHANGE;
	thread->wait_entry = hit->pc;
	thread->wait_return = mark.address;
	thread->wait_sp = hit->sp;
	thread->return_is_probed = *probed;
	thread->working = mark.return_unseen = !*probed;
	if (*probed && MARK_IS_BARRIER(hit->kind))
		arrive(thread, barrier_key(thread, &mark));
	send_mark(thread, &mark);
}

/* A region that begins inside another is a part of that one's work. */
static __always_inline bool is_nested(const struct thread *thread, const struct hit *hit)
{
	return thread->region_return && hit->sp < thread->region_sp;
}

static __always_inline void on_region_fork(struct thread *thread, const struct hit *hit)
{
	/* GOMP_parallel(function, data, ...) and __kmpc_fork_call(place, count, function, ...) */
	__u64 first = ARGUMENT_1(hit->regs), second = ARGUMENT_2(hit->regs);
	__u64 third = ARGUMENT_3(hit->regs), fourth = ARGUMENT_4(hit->regs);

	barrier();
	struct mark mark = { .kind = hit->kind, .address = first, .key = { second } };

	if (is_nested(thread, hit))
		return;
	if (hit->kind == MARK_FORK_LLVM) {
		mark.address = third;
		mark.key[0] = (__u32)second ? fourth : 0;
	}
	thread->is_master = true;
	fork_team(thread, mark.address);
	mark.key[1] = return_address_at_entry(hit->regs, hit->sp);
	mark.urgent = !find_site(thread, mark.address);
	send_mark(thread, &mark);
}

/* A worker whose end we shall not see still joins, so that the others do not pass for the team. */
static __always_inline void on_region_begin(struct thread *thread, const struct hit *hit)
{
	if (is_nested(thread, hit))
		return;
	__u64 returns_to = return_address_at_entry(hit->regs, hit->sp);
	const __u32 *probed = find_return(thread, hit->kind, returns_to);

	if (!probed)
		return;
	thread->region_return = *probed ? returns_to : 0;
	thread->region_sp = hit->sp;
	thread->idles = false;
	thread->working = true;
	join_team(thread, hit->pc);
	send_mark(thread,
		  &(struct mark){ .kind = MARK_REGION_BEGIN,
				  .address = hit->pc,
				  .key = { ARGUMENT_1(hit->regs), ARGUMENT_3(hit->regs) } });
}

/* Both can hold at once, where a region ends by jumping to a barrier. */
static __always_inline void on_return(struct thread *thread, const struct hit *hit)
{
	if (hit->pc == thread->wait_return && hit->sp >= thread->wait_sp) {
		thread->working = !thread->idles;
		depart(thread);
		if (thread->wait_may_run_on)
			hold_departure(thread);
		else
			send_mark(thread, &(struct mark){ .kind = MARK_DEPART });
		thread->wait_return = 0;
	}
	if (hit->pc == thread->region_return && hit->sp >= thread->region_sp) {
		thread->region_return = 0;
		thread->idles = !thread->is_master;
		thread->working = false;
		leave_team(thread);
		send_mark(thread, &(struct mark){ .kind = MARK_REGION_END });
	}
}

static __always_inline void on_step(struct thread *thread, const struct hit *hit)
{
	bool in_wait = thread->return_is_probed && is_in_wait(thread, hit);

	if (hit->kind == MARK_ARRIVE && !in_wait)
		arrive(thread, meeting_key(MARK_ARRIVE, thread->probe_group, 0));
	else if (!in_wait)
		depart(thread);
	thread->idles = hit->kind == MARK_ARRIVE;
	thread->working = !thread->idles && !in_wait;
	send_mark(thread, &(struct mark){ .kind = hit->kind,
					  .address = hit->pc,
					  .key = { ARGUMENT_1(hit->regs), in_wait } });
}

/* False if the group's probes are on their way out. */
static __always_inline bool follow_group(struct thread *thread, bool is_stepped, __u64 now_ns)
{
	struct probe_group *group = probe_group_of(thread);

	if (!group)
		return false;
	if (charge_hit(thread, group, is_stepped, now_ns))
		send_mark(thread, &(struct mark){ .kind = MARK_OVER_BUDGET, .urgent = true });
	if (group->paused_ns)
		return false;
	/* After a gap in the probes, the call that we were in may be long over. */
	if (thread->burst != group->burst)
		thread->wait_return = thread->region_return = thread->meeting = thread->idles = 0;
	thread->burst = group->burst;
	thread->generation = group->generation;
	return true;
}

SEC("uprobe")
int on_probe(struct saved_registers *regs)
{
	struct thread *thread = known_thread(bpf_get_current_task_btf());
	const struct group_member *member =
		thread ? bpf_map_lookup_elem(&group_members, &thread->who.pid) : NULL;
	union probe_cookie cookie = { .bits = bpf_get_attach_cookie(regs) };
	struct hit hit = { regs, cookie.kind, regs->pc - cookie.moved_bytes,
			   regs->sp - cookie.sp_change, .is_in_loop = cookie.is_in_loop };

	if (!member)
		return 0;
	__u64 now_ns = hit.time_ns = bpf_ktime_get_ns();

	thread->probe_group = member->group;
	if (!follow_group(thread, cookie.is_stepped, now_ns))
		return 0;

	switch (hit.kind) {
	case MARK_FORK_GNU:
	case MARK_FORK_LLVM:
		on_region_fork(thread, &hit);
		break;
	case MARK_REGION_BEGIN:
		on_region_begin(thread, &hit);
		break;
	case MARK_RETURN:
		on_return(thread, &hit);
		break;
	case MARK_STEP:
	case MARK_NUMBERED_STEP:
	case MARK_ARRIVE:
		on_step(thread, &hit);
		break;
	case MARK_FRAGMENT_BEGIN:
	case MARK_FRAGMENT_END:
	case MARK_GAUGE:
		send_annotation(thread, regs, hit.kind);
		break;
	case MARK_PTHREAD_BARRIER ... MARK_WAIT:
		on_wait(thread, &hit, member->mpi_job);
		break;
	default:
		break;
	}
	time_hit(thread, now_ns);
	return 0;
}
