#include "sources/bpf/off_cpu.h"

#include <bpf/bpf.h>

#include "base/stall.h"

/* While the ring is drained. If that takes too long, the rest of the threads wait for the next
 * visit. */
#define PAUSE_US 500
#define MAX_PAUSES 1000

/* Between two drains, during the last visit. */
#define END_WAIT_NS (5 * NS_PER_MS)

/* All that the thread touches. It holds a reference, since it may outlive the run. */
struct visitor {
	int link_fd;
	bool visit_at_end;
	GThread *thread;
	int64_t cpu_ns; /* that it had used by the end of its last visit */

	GMutex lock; /* for the rest */
	GCond changed;
	struct pace pace;
	struct last_visit last;
	int64_t unpaid_ns;	   /* what the samples since then have cost the recorder */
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

static void sample_all(int link_fd)
{
	auto_close int fd = bpf_iter_create(link_fd);

	for (int pauses = 0; pauses < MAX_PAUSES && programs_iterate(fd) == ITERATED_SOME; pauses++)
		g_usleep(PAUSE_US);
}

/* Lets go of the lock meanwhile. */
static void visit(struct visitor *visitor)
{
	int64_t start_ns = visitor->visiting_since_ns = now_ns();

	g_mutex_unlock(&visitor->lock);
	sample_all(visitor->link_fd);
	int64_t cost_ns = thread_cpu_ns() - visitor->cpu_ns;

	g_mutex_lock(&visitor->lock);
	visitor->visiting_since_ns = 0;
	visitor->cpu_ns += cost_ns;
	pace_charge(&visitor->pace, &visitor->last, start_ns, cost_ns + visitor->unpaid_ns);
	visitor->unpaid_ns = 0;
}

static void *run_visits(void *data)
{
	struct visitor *visitor = data;

	g_mutex_lock(&visitor->lock);
	while (!visitor->ending) {
		int64_t next_ns = pace_next_ns(&visitor->pace, &visitor->last);

		if (!visitor->pace.gap_ns)
			g_cond_wait(&visitor->changed, &visitor->lock);
		else if (now_ns() < next_ns)
			wait_until(visitor, next_ns);
		else
			visit(visitor);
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
	visitor->visit_at_end = off_cpu->pacer.wall;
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

struct off_cpu off_cpu_begin(struct programs *programs, const struct capture_options *options)
{
	return (struct off_cpu){ .programs = programs,
				 .pacer = pacer_begin(programs, options->wall,
						      NS_PER_S / options->frequency_hz),
				 .wanted = !options->only_stacks && !options->event };
}

void off_cpu_run(struct off_cpu *off_cpu)
{
	int64_t time_ns = now_ns(), recording_ns = 0;
	struct pace pace;

	if (!off_cpu->wanted || !pacer_check(&off_cpu->pacer, time_ns, &pace, &recording_ns))
		return;
	if (pace.gap_ns && !off_cpu->visitor)
		off_cpu->visitor = visitor_start(off_cpu);
	struct visitor *visitor = off_cpu->visitor;

	if (!visitor)
		return;
	g_mutex_lock(&visitor->lock);
	bool stalled =
		visitor->visiting_since_ns && time_ns - visitor->visiting_since_ns > STALL_NS;

	/* Each waking costs nearly as much as a visit. */
	if (pace.gap_ns && (!visitor->pace.gap_ns || pace.gap_ns < visitor->pace.gap_ns ||
			    pace.budget_share > visitor->pace.budget_share))
		g_cond_broadcast(&visitor->changed);
	visitor->pace = pace;
	visitor->unpaid_ns += recording_ns;
	g_mutex_unlock(&visitor->lock);
	if (stalled)
		warn_of_stall();
}

bool off_cpu_end(struct off_cpu *off_cpu)
{
	struct visitor *visitor = off_cpu->visitor;

	if (!visitor)
		return true;
	g_mutex_lock(&visitor->lock);
	if (!visitor->ending)
		off_cpu->give_up_ns = (visitor->visiting_since_ns ?: now_ns()) + STALL_NS;
	visitor->ending = true;
	g_cond_broadcast(&visitor->changed);
	if (!visitor->ended)
		wait_until(visitor, now_ns() + END_WAIT_NS);
	bool ended = visitor->ended;

	g_mutex_unlock(&visitor->lock);
	if (!ended && now_ns() < off_cpu->give_up_ns)
		return false;
	if (ended) {
		g_thread_join(visitor->thread);
	} else {
		warn_of_stall();
		g_thread_unref(visitor->thread);
	}
	g_atomic_rc_box_release_full(g_steal_pointer(&off_cpu->visitor), visitor_clear);
	return true;
}
