#include "sources/perf/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "sources/kernel.h"
#include "sources/perf/proc.h"

/*
 * An inherited event keeps its period, and one period of 1/F could keep in step with the job. So
 * two share the rate, in a random proportion near this.
 */
#define TIMERS 2
#define MIN_FIRST_SHARE 0.35
#define MAX_FIRST_SHARE 0.45

#if defined(__aarch64__)
#define REGISTER_MASK ((UINT64_C(1) << REGISTER_COUNT) - 1)

void perf_registers_read(const uint64_t *words, __u64 registers[REGISTER_COUNT])
{
	for (int number = 0; number < REGISTER_COUNT; number++)
		registers[number] = words[number];
}
#else
#define REGISTER_MASK 0xff01ff

void perf_registers_read(const uint64_t *words, __u64 registers[REGISTER_COUNT])
{
	static const uint8_t numbers[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
	};

	for (int i = 0; i < REGISTER_COUNT; i++)
		registers[numbers[i]] = words[i];
}
#endif

struct opening {
	struct perf_events *events;
	struct perf_event_attr timers[TIMERS], others;
	int timer_count;
	int cause;	 /* of the first failure */
	bool at_locking; /* which was for want of locked memory */
};

/* It does without what this kernel lacks or forbids. Returns a descriptor, or -1 with errno set. */
static int open_event(struct perf_event_attr *event, uint32_t tid, int cpu)
{
	for (;;) {
		int fd = (int)syscall(SYS_perf_event_open, event, tid, cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 && errno == EINVAL && event->build_id) /* before Linux 5.12 */
			event->build_id = 0;
		else if (fd < 0 && errno == EACCES && !event->exclude_kernel)
			event->exclude_kernel = 1;
		else
			return fd;
	}
}

static struct perf_event_attr common_event(uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					 .disabled = 1,
					 .inherit = 1,
					 .exclude_hv = 1,
					 .sample_id_all = 1,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

static bool explain(int cause, GError **error)
{
	long paranoia = kernel_perf_setting("paranoid");

	if ((cause == EACCES || cause == EPERM) && paranoia > 2)
		return fail(
			error,
			"kernel.perf_event_paranoid is %ld, so a user may not sample even their "
			"own programs; ask an administrator for "
			"`sysctl kernel.perf_event_paranoid=2`",
			paranoia);
	if (cause == EMFILE)
		return fail(
			error,
			"each thread takes three files on each CPU, which is too many; raise the "
			"limit with ulimit -n, or start the job under cprof-bpf");
	return fail(error,
		    "the kernel refuses to sample that process (%s); name one of your own or use "
		    "sudo, and in a container allow CAP_BPF, CAP_PERFMON and perf_event_open()",
		    g_strerror(cause));
}

bool perf_events_check(GError **error)
{
	struct perf_event_attr event = common_event(PERF_COUNT_SW_CPU_CLOCK);
	auto_close int fd = open_event(&event, 0, -1);

	return fd >= 0 || explain(errno, error);
}

static void describe(struct opening *opening, const struct capture_options *options)
{
	const struct perf_plan *plan = &opening->events->plan;
	g_autoptr(GRand) random = g_rand_new_with_seed(options->seed);
	double share = g_rand_double_range(random, MIN_FIRST_SHARE, MAX_FIRST_SHARE);
	struct perf_event_attr *others = &opening->others;

	opening->timer_count = options->shuffle ? TIMERS : 1;
	for (int i = 0; i < opening->timer_count; i++) {
		struct perf_event_attr *timer = &opening->timers[i];
		double rate_hz = options->frequency_hz * (!options->shuffle ? 1
							  : i		    ? 1 - share
									    : share);

		*timer = common_event(options->event ? options->event->config
						     : PERF_COUNT_SW_CPU_CLOCK);
		timer->type = options->event ? options->event->type : PERF_TYPE_SOFTWARE;
		timer->sample_period = options->event
					       ? event_period(options->event, options->frequency_hz)
					       : (int64_t)(NS_PER_S / rate_hz);
		timer->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		timer->sample_regs_user = REGISTER_MASK;
		timer->sample_stack_user = plan->stack_bytes;
		timer->wakeup_events = 1;
	}
	*others = common_event(PERF_COUNT_SW_DUMMY);
	others->mmap = others->mmap2 = others->build_id = others->comm = others->comm_exec = 1;
	others->task = others->context_switch = others->watermark = 1;
	others->wakeup_watermark = plan->switch_bytes / 4;
}

/* The first event on a CPU gets the ring, and the rest write to that. A thread may have ended. */
static void add_event(struct opening *opening, struct perf_event_attr *event, uint32_t tid, int cpu,
		      struct perf_ring *ring)
{
	const struct perf_plan *plan = &opening->events->plan;
	int fd = opening->cause ? -1 : open_event(event, tid, cpu);

	if (fd < 0) {
		opening->cause = opening->cause ?: errno == ESRCH ? 0 : errno;
		return;
	}
	if (!ring->page &&
	    perf_ring_map(ring, fd, event->task ? plan->switch_bytes : plan->sample_bytes))
		return;
	opening->at_locking = !ring->page;
	if (!ring->page || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		opening->cause = errno;
	g_array_append_val(opening->events->fds, fd);
}

static void add_thread(struct opening *opening, uint32_t tid)
{
	struct perf_events *events = opening->events;
	struct perf_event_attr clock = common_event(PERF_COUNT_SW_TASK_CLOCK);
	int fd = events->plan.all_cpus ? -1 : open_event(&clock, tid, -1);

	if (fd >= 0)
		g_array_append_val(events->clocks, fd);
	g_array_append_val(events->tids, tid);
	array_each(struct cpu_rings, rings, events->rings) {
		add_event(opening, &opening->others, tid, rings->cpu, &rings->others);
		for (int i = 0; i < opening->timer_count; i++)
			add_event(opening, &opening->timers[i], tid, rings->cpu, &rings->samples);
	}
}

static GArray *fd_array(void)
{
	GArray *fds = array_of(int);

	g_array_set_clear_func(fds, (GDestroyNotify)close_fd);
	return fds;
}

static void try_plan(struct opening *opening, const struct capture_options *options)
{
	struct perf_events *events = opening->events;
	g_autoptr(GArray) tids =
		proc_threads(options->target->pids,
			     options->target->follow_children && !options->target->is_new);

	events->rings = array_of(struct cpu_rings);
	events->fds = fd_array();
	events->clocks = fd_array();
	events->tids = array_of(uint32_t);
	array_each(int, cpu, events->plan.cpus)
		g_array_append_vals(events->rings, &(struct cpu_rings){ .cpu = *cpu }, 1);
	describe(opening, options);
	array_each(uint32_t, tid, tids)
		add_thread(opening, *tid);
}

bool perf_events_open(struct perf_events *events, const struct capture_options *options,
		      GError **error)
{
	kernel_raise_file_limit();
	for (int halvings = 0;
	     plan_rings(&events->plan, options->target->pids, options->stack_limit_bytes, halvings);
	     halvings++) {
		struct opening opening = { .events = events };

		try_plan(&opening, options);
		if (!opening.cause || !opening.at_locking)
			return !opening.cause || explain(opening.cause, error);
		perf_events_close(events);
	}
	return fail(error,
		    "there is too little locked memory for a ring on each CPU; raise the limit "
		    "with ulimit -l, or bind the job to fewer CPUs");
}

void perf_events_close(struct perf_events *events)
{
	for (guint i = 0; events->rings && i < events->rings->len; i++) {
		perf_ring_close(&g_array_index(events->rings, struct cpu_rings, i).samples);
		perf_ring_close(&g_array_index(events->rings, struct cpu_rings, i).others);
	}
	g_clear_pointer(&events->rings, g_array_unref);
	g_clear_pointer(&events->fds, g_array_unref);
	g_clear_pointer(&events->clocks, g_array_unref);
	g_clear_pointer(&events->tids, g_array_unref);
	g_clear_pointer(&events->plan.cpus, g_array_unref);
}

void perf_events_enable(const struct perf_events *events, bool enabled)
{
	unsigned long request = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;

	array_each(struct cpu_rings, rings, events->rings)
		if (rings->others.page && rings->samples.page) {
			ioctl(rings->others.fd, request, 0);
			ioctl(rings->samples.fd, request, 0);
		}
	array_each(int, fd, events->fds)
		ioctl(*fd, request, 0);
	array_each(int, fd, events->clocks)
		ioctl(*fd, request, 0);
}

int64_t perf_events_running_ns(const struct perf_events *events)
{
	int64_t all_ns = 0, own_ns;

	array_each(int, fd, events->clocks)
		all_ns += read(*fd, &own_ns, sizeof(own_ns)) == sizeof(own_ns) ? own_ns : 0;
	return all_ns;
}
