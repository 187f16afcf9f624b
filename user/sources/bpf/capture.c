#include "sources/bpf/capture.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "probes/uprobes.h"
#include "sources/bpf/cpus.h"
#include "sources/bpf/interrupt_cost.h"
#include "sources/bpf/off_cpu.h"
#include "sources/bpf/rings.h"
#include "sources/kernel.h"

/* Draining comes free with dealing, within these bounds. */
#define MIN_DRAIN_GAP_NS (40 * NS_PER_MS)
#define MAX_DRAIN_GAP_NS (100 * NS_PER_MS)

/* A program that has just started loads its libraries now, and may be over in a moment. */
#define EARLY_SPAN_NS (100 * NS_PER_MS)
#define EARLY_DRAIN_GAP_NS (4 * NS_PER_MS)

/* Past this the rings fill up, and BPF sheds first stacks and then samples, counting both. */
#define MAX_QUEUED_BYTES (64 * MIB)

struct capture {
	struct capture_options options;
	struct programs *programs;
	struct rings *rings;
	struct sideband *sideband;
	struct dealer *dealer;
	struct cpus *cpus;
	int epoll_fd;
	int stop_fd;
	GThread *thread;
	GAsyncQueue *queue;
	size_t queued_bytes;
	size_t last_batch_bytes;
	int64_t ring_bytes;
	int64_t origin_ns;
};

static struct programs *load_programs(const struct capture_options *options,
				      const struct ring_plan *plan, int timers_per_cpu,
				      GError **error)
{
	int64_t round_ns = NS_PER_S / options->frequency_hz;
	struct programs_options programs = {
		.settings = { .window_ns = options->window_ns,
			      .round_ns = round_ns,
			      .cycle_ns = round_ns * timers_per_cpu,
			      .stack_limit_bytes = options->stack_limit_bytes,
			      .cpus_per_ring = plan->cpus_per_ring,
			      .ring_bytes = plan->ring_bytes,
			      .wall = options->wall,
			      .interrupt_cost_ns =
				      options->probes ? measure_interrupt_cost_ns() : 0,
			      .probe_hit_ns = PROBE_HIT_NS,
			      .probe_allowance_ns = PROBE_ALLOWANCE_NS },
		.target = options->target,
		.ring_count = plan->count,
		.timer_count = libbpf_num_possible_cpus() * timers_per_cpu,
		.wake_ups = !options->only_stacks,
		.probes = options->probes,
		.verbose = options->verbose,
	};

	return programs_create(&programs, error);
}

static bool set_up(struct capture *capture, GError **error)
{
	const struct capture_options *options = &capture->options;
	g_autoptr(GArray) online = kernel_online_cpus();
	int possible_cpus = libbpf_num_possible_cpus();

	if (!online->len || possible_cpus <= 0)
		return fail(error, "cannot list the CPUs in /sys/devices/system/cpu; mount /sys");
	struct ring_plan plan =
		rings_plan(possible_cpus, options->frequency_hz, options->stack_limit_bytes);
	struct dealer_options dealing = {
		.round_ns = NS_PER_S / options->frequency_hz,
		.timers_per_cpu = dealer_timers_per_cpu(options->shuffle, (int)online->len,
							kernel_raise_file_limit()),
		.seed = options->seed,
	};

	capture->ring_bytes = (int64_t)plan.count * plan.ring_bytes;
	capture->programs = load_programs(options, &plan, dealing.timers_per_cpu, error);
	capture->rings = capture->programs ? rings_create(capture->programs, &plan, error) : NULL;
	if (!capture->rings)
		return false;
	epoll_ctl(capture->epoll_fd, EPOLL_CTL_ADD, rings_poll_fd(capture->rings),
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	capture->sideband = sideband_create(possible_cpus);
	capture->dealer = dealer_create(capture->programs, &dealing);
	capture->cpus = cpus_create(capture->programs, capture->dealer, capture->sideband,
				    capture->epoll_fd, dealing.round_ns * dealing.timers_per_cpu);
	return cpus_refresh(capture->cpus, error) &&
	       programs_start(capture->programs, options->target, error);
}

struct capture *capture_create(const struct capture_options *options, GError **error)
{
	if (!kernel_check_privilege(error) || !kernel_check_btf(error) ||
	    !(options->unsafe_kernel || kernel_check_safe(error)) ||
	    !kernel_check_rate(options->frequency_hz, error))
		return NULL;
	struct capture *capture = g_new0(struct capture, 1);

	capture->options = *options;
	capture->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	capture->stop_fd = eventfd(0, EFD_CLOEXEC);
	capture->queue = g_async_queue_new_full((GDestroyNotify)batch_destroy);
	if (set_up(capture, error))
		return capture;
	capture_destroy(capture);
	return NULL;
}

void capture_stop(struct capture *capture)
{
	eventfd_write(capture->stop_fd, 1);
}

void capture_destroy(struct capture *capture)
{
	capture_stop(capture);
	g_clear_pointer(&capture->thread, g_thread_join);
	g_clear_pointer(&capture->cpus, cpus_destroy);
	g_clear_pointer(&capture->dealer, dealer_destroy);
	g_clear_pointer(&capture->sideband, sideband_destroy);
	g_clear_pointer(&capture->rings, rings_destroy);
	g_clear_pointer(&capture->programs, programs_destroy);
	g_async_queue_unref(capture->queue);
	close_fd(&capture->epoll_fd);
	close_fd(&capture->stop_fd);
	g_free(capture);
}

struct programs *capture_programs(struct capture *capture)
{
	return capture->programs;
}

static void drain(struct capture *capture, bool last)
{
	size_t queued_bytes = __atomic_load_n(&capture->queued_bytes, __ATOMIC_RELAXED);

	if (!last && queued_bytes >= MAX_QUEUED_BYTES)
		return;
	struct batch *batch = batch_create(capture->last_batch_bytes);

	batch->last = last;
	batch->lost_ends = capture->programs->controls->lost_ends;
	batch->ring_bytes = capture->ring_bytes;
	batch->drained_ns = now_ns();
	/* Counters first, and the side band last: then each covers no more than it should. */
	g_array_append_vals(batch->cpus, capture->programs->cpus, capture->programs->possible_cpus);
	rings_drain(capture->rings, batch->records, last ? SIZE_MAX : MAX_QUEUED_BYTES);
	sideband_drain(capture->sideband, now_ns(), batch->sideband);
	capture->last_batch_bytes = batch->records->len;
	__atomic_add_fetch(&capture->queued_bytes, batch->records->len + batch->sideband->len,
			   __ATOMIC_RELAXED);
	g_async_queue_push(capture->queue, batch);
}

enum woken_by {
	WOKEN_BY_TIME,
	WOKEN_BY_RECORDS,
	WOKEN_BY_END,
};

static enum woken_by sleep_until(struct capture *capture, int64_t until_ns)
{
	struct target *target = capture->options.target;
	struct pollfd fds[] = { { capture->stop_fd, POLLIN, 0 },
				{ target_end_fd(target), POLLIN, 0 },
				{ capture->epoll_fd, POLLIN, 0 },
				{ capture->options.stop_fd, POLLIN, 0 } };
	int64_t left_ns = MAX(until_ns - now_ns(), 0);
	struct epoll_event events[16];

	ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S },
	      NULL);
	if (fds[0].revents || fds[3].revents ||
	    ((fds[1].revents || fds[1].fd < 0) && target_has_ended(target)))
		return WOKEN_BY_END;
	if (!fds[2].revents)
		return WOKEN_BY_TIME;
	epoll_wait(capture->epoll_fd, events, G_N_ELEMENTS(events), 0);
	return WOKEN_BY_RECORDS;
}

static void *run(void *context)
{
	struct capture *capture = context;
	const struct capture_options *options = &capture->options;
	int64_t end_ns =
		options->duration_ns ? capture->origin_ns + options->duration_ns : INT64_MAX;
	struct off_cpu off_cpu =
		off_cpu_begin(capture->programs, options->wall, NS_PER_S / options->frequency_hz);
	enum woken_by woken = WOKEN_BY_RECORDS;
	int64_t drained_ns = 0;

	while (woken != WOKEN_BY_END && now_ns() < end_ns) {
		g_autoptr(GError) error = NULL;
		int64_t deal_ns = dealer_run(capture->dealer);
		int64_t visit_ns = off_cpu_run(&off_cpu);
		bool early = now_ns() < capture->origin_ns + EARLY_SPAN_NS;

		if (woken == WOKEN_BY_RECORDS || early ||
		    now_ns() >= drained_ns + MIN_DRAIN_GAP_NS) {
			drained_ns = now_ns();
			drain(capture, false);
		}
		if (!cpus_refresh(capture->cpus, &error))
			warn_once("a CPU is not being sampled: %s", error->message);
		int64_t drain_ns = drained_ns + (early ? EARLY_DRAIN_GAP_NS : MAX_DRAIN_GAP_NS);

		woken = sleep_until(capture, MIN(MIN(deal_ns, visit_ns), MIN(drain_ns, end_ns)));
	}
	capture->programs->controls->sampling = false;
	drain(capture, false); /* makes room for the threads' times */
	if (options->wall)
		programs_sample_off_cpu(capture->programs);
	programs_send_times(capture->programs);
	drain(capture, true);
	return NULL;
}

void capture_start(struct capture *capture)
{
	capture->origin_ns = dealer_begin(capture->dealer);
	capture->programs->controls->sampling = true;
	g_usleep(MAX(capture->origin_ns - now_ns(), 0) / NS_PER_US);
	capture->thread = g_thread_new("cprof-bpf", run, capture);
}

struct batch *capture_next(struct capture *capture)
{
	struct batch *batch = g_async_queue_pop(capture->queue);

	__atomic_sub_fetch(&capture->queued_bytes, batch->records->len + batch->sideband->len,
			   __ATOMIC_RELAXED);
	return batch;
}
