#include "sources/bpf/off_cpu.h"

#include "base/stall.h"

/* Samples carry their weight, so rarer visits make a profile coarser, but not wrong. */
#define MIN_WALL_GAP_NS (5 * NS_PER_MS)
#define WORKER_GAP_NS (25 * NS_PER_MS)

/* A visit looks at every task. On a machine with very many, it may take this share of a core. */
#define BUDGET_SHARE 0.02

/* Without --wall we visit only for a while after workers were blocked for this share of time. */
#define BLOCKED_SHARE 0.02
#define CHECK_GAP_NS (50 * NS_PER_MS)
#define LINGER_NS (5 * NS_PER_S)

/* All that the thread touches. It holds a reference, since it may outlive the run. */
struct visitor {
	int link_fd;
	int64_t gap_ns;
	bool visit_at_end;
	GThread *thread;

	GMutex lock; /* for the rest */
	GCond changed;
	int64_t wanted_until_ns;
	int64_t visiting_since_ns; /* or 0 */
	bool ending;
	bool ended;
};

static void visitor_clear(void *data)
{
	struct visitor *visitor = data;

	close_fd(&visitor->link_fd);
	g_mutex_clear(&visitor->lock);
	g_cond_clear(&visitor->changed);
}

/* False once the time has come. */
static bool wait_until(struct visitor *visitor, int64_t until_ns)
{
	return g_cond_wait_until(&visitor->changed, &visitor->lock,
				 g_get_monotonic_time() + (until_ns - now_ns()) / NS_PER_US + 1);
}

/* Lets go of the lock meanwhile. Returns when the next visit is due. */
static int64_t visit(struct visitor *visitor)
{
	int64_t start_ns = visitor->visiting_since_ns = now_ns();

	g_mutex_unlock(&visitor->lock);
	int64_t before_ns = thread_cpu_ns();

	programs_iterate(visitor->link_fd);
	double gap_ns =
		MAX((double)visitor->gap_ns, (double)(thread_cpu_ns() - before_ns) / BUDGET_SHARE);

	g_mutex_lock(&visitor->lock);
	visitor->visiting_since_ns = 0;
	/* At random, so that we cannot fall into step with the target. */
	return start_ns + (int64_t)(gap_ns * g_random_double_range(0.5, 1.5));
}

static void *run_visits(void *data)
{
	struct visitor *visitor = data;
	int64_t next_ns = 0;

	g_mutex_lock(&visitor->lock);
	while (!visitor->ending) {
		if (now_ns() >= visitor->wanted_until_ns)
			g_cond_wait(&visitor->changed, &visitor->lock);
		else if (now_ns() < next_ns)
			wait_until(visitor, next_ns);
		else
			next_ns = visit(visitor);
	}
	if (visitor->visit_at_end)
		visit(visitor);
	visitor->ended = true;
	g_cond_broadcast(&visitor->changed);
	g_mutex_unlock(&visitor->lock);
	g_atomic_rc_box_release_full(visitor, visitor_clear);
	return NULL;
}

static struct visitor *visitor_start(const struct off_cpu *off_cpu)
{
	struct visitor *visitor = g_atomic_rc_box_new0(struct visitor);

	visitor->link_fd = programs_open_off_cpu(off_cpu->programs);
	visitor->gap_ns = off_cpu->gap_ns;
	visitor->visit_at_end = off_cpu->wall;
	g_mutex_init(&visitor->lock);
	g_cond_init(&visitor->changed);
	if (visitor->link_fd >= 0)
		visitor->thread = g_thread_try_new("cprof-bpf", run_visits, visitor, NULL);
	if (visitor->thread)
		return g_atomic_rc_box_acquire(visitor);
	warn_once("waiting threads are not being sampled, for lack of a thread or a file; raise "
		  "the limits with ulimit -u and ulimit -n");
	g_atomic_rc_box_release_full(visitor, visitor_clear);
	return NULL;
}

static void warn_of_stall(void)
{
	warn_once("reading the stack of a waiting thread hangs, as it does behind a page fault on "
		  "NFS or FUSE; until it goes on, only running threads are sampled");
}

struct off_cpu off_cpu_begin(struct programs *programs, bool wall, int64_t round_ns)
{
	return (struct off_cpu){ .programs = programs,
				 .gap_ns = wall ? MAX(round_ns, MIN_WALL_GAP_NS) : WORKER_GAP_NS,
				 .wall = wall,
				 .checked_ns = now_ns() };
}

static bool workers_block(struct off_cpu *off_cpu, int64_t time_ns)
{
	uint64_t blocked_ns = 0;

	if (time_ns - off_cpu->checked_ns < CHECK_GAP_NS)
		return false;
	for (int cpu = 0; cpu < off_cpu->programs->possible_cpus; cpu++)
		blocked_ns += off_cpu->programs->cpus[cpu].workers_blocked_ns;
	double share = ratio((double)(blocked_ns - off_cpu->workers_blocked_ns),
			     (double)(time_ns - off_cpu->checked_ns));

	off_cpu->workers_blocked_ns = blocked_ns;
	off_cpu->checked_ns = time_ns;
	return share >= BLOCKED_SHARE;
}

void off_cpu_run(struct off_cpu *off_cpu)
{
	int64_t time_ns = now_ns();
	bool wanted = off_cpu->wall || workers_block(off_cpu, time_ns);

	if (wanted && !off_cpu->visitor)
		off_cpu->visitor = visitor_start(off_cpu);
	struct visitor *visitor = off_cpu->visitor;

	if (!visitor)
		return;
	g_mutex_lock(&visitor->lock);
	bool stalled =
		visitor->visiting_since_ns && time_ns - visitor->visiting_since_ns > STALL_NS;

	if (wanted && now_ns() >= visitor->wanted_until_ns)
		g_cond_broadcast(&visitor->changed);
	if (wanted)
		visitor->wanted_until_ns = time_ns + LINGER_NS;
	g_mutex_unlock(&visitor->lock);
	if (stalled)
		warn_of_stall();
}

void off_cpu_end(struct off_cpu *off_cpu)
{
	struct visitor *visitor = g_steal_pointer(&off_cpu->visitor);

	if (!visitor)
		return;
	g_mutex_lock(&visitor->lock);
	int64_t until_ns = (visitor->visiting_since_ns ?: now_ns()) + STALL_NS;

	visitor->ending = true;
	g_cond_broadcast(&visitor->changed);
	while (!visitor->ended && wait_until(visitor, until_ns))
		continue;
	bool ended = visitor->ended;

	g_mutex_unlock(&visitor->lock);
	if (ended) {
		g_thread_join(visitor->thread);
	} else {
		warn_of_stall();
		g_thread_unref(visitor->thread);
	}
	g_atomic_rc_box_release_full(visitor, visitor_clear);
}
