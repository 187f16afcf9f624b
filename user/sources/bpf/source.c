#include "sources/bpf/source.h"

#include <bpf/libbpf.h>
#include <sys/epoll.h>

#include "sources/bpf/cpus.h"
#include "sources/bpf/interrupt_cost.h"
#include "sources/bpf/off_cpu.h"
#include "sources/bpf/rings.h"
#include "sources/kernel.h"

struct bpf {
	const struct capture_options *options;
	struct programs *programs;
	struct rings *rings;
	struct sideband *sideband;
	struct dealer *dealer;
	struct cpus *cpus;
	struct off_cpu off_cpu;
	int64_t ring_bytes;
};

static const struct requirement requirements[] = {
	{ .what = "the kernel is safe to read stacks on",
	  .check = kernel_check_safe,
	  .needed = true },
	{ .what = "the kernel describes its types (BTF)",
	  .check = kernel_check_btf,
	  .needed = true },
	{ .what = "we may load BPF programs", .check = kernel_check_privilege, .needed = true },
	{ .what = "lockdown lets BPF read memory", .check = kernel_check_lockdown, .needed = true },
	{ .what = "kernel frames can be named", .check = kernel_check_symbols },
	{ .what = "barriers can be probed (uprobes)", .check = kernel_check_uprobes },
	{ .what = "the CPUs count instructions and cycles", .check = events_check_counters },
	{ 0 },
};

static bool is_allowed(const struct capture_options *options, GError **error)
{
	return kernel_check_privilege(error) && kernel_check_btf(error) &&
	       (options->unsafe_kernel || kernel_check_safe(error));
}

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
			      .off_cpu_ring_bytes = plan->off_cpu_bytes,
			      .wall = options->wall,
			      .samples_events = options->event != NULL,
			      .counts_work = options->probes && events_check_counters(NULL),
			      .interrupt_cost_ns =
				      options->probes ? measure_interrupt_cost_ns() : 0 },
		.target = options->target,
		.ring_count = plan->count,
		.timer_count = libbpf_num_possible_cpus() * timers_per_cpu,
		.wake_ups = !options->only_stacks,
		.probes = options->probes,
		.verbose = options->verbose,
	};
	struct programs *counting =
		programs.settings.counts_work ? programs_create(&programs, NULL) : NULL;

	/* Some kernels, such as Debian's 6.12 for arm64, do not let a probe read the counters. */
	programs.settings.counts_work = false;
	return counting ?: programs_create(&programs, error);
}

static bool set_up(struct bpf *bpf, int epoll_fd, GError **error)
{
	const struct capture_options *options = bpf->options;
	g_autoptr(GArray) online = kernel_online_cpus();
	int possible_cpus = libbpf_num_possible_cpus();

	if (!online->len || possible_cpus <= 0)
		return fail(error, "cannot list the CPUs in /sys/devices/system/cpu; mount /sys");
	struct ring_plan plan = rings_plan(possible_cpus, options->frequency_hz,
					   options->stack_limit_bytes, !options->only_stacks);
	struct dealer_options dealing = {
		.round_ns = NS_PER_S / options->frequency_hz,
		.timers_per_cpu = dealer_timers_per_cpu(options->shuffle, (int)online->len,
							kernel_raise_file_limit()),
		.seed = options->seed,
		.event = options->event,
		.event_period =
			options->event ? event_period(options->event, options->frequency_hz) : 0,
	};

	bpf->ring_bytes =
		(int64_t)(plan.count - !!plan.off_cpu_bytes) * plan.ring_bytes + plan.off_cpu_bytes;
	bpf->programs = load_programs(options, &plan, dealing.timers_per_cpu, error);
	bpf->rings = bpf->programs ? rings_create(bpf->programs, &plan, error) : NULL;
	if (!bpf->rings)
		return false;
	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, rings_poll_fd(bpf->rings),
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	bpf->sideband = sideband_create(possible_cpus);
	bpf->dealer = dealer_create(bpf->programs, &dealing);
	bpf->cpus = cpus_create(bpf->programs, bpf->dealer, bpf->sideband, epoll_fd,
				dealing.round_ns * dealing.timers_per_cpu);
	return cpus_refresh(bpf->cpus, error) &&
	       programs_start(bpf->programs, options->target, error);
}

static void close_bpf(void *state)
{
	struct bpf *bpf = state;

	g_clear_pointer(&bpf->cpus, cpus_destroy);
	g_clear_pointer(&bpf->dealer, dealer_destroy);
	g_clear_pointer(&bpf->sideband, sideband_destroy);
	g_clear_pointer(&bpf->rings, rings_destroy);
	g_clear_pointer(&bpf->programs, programs_destroy);
	g_free(bpf);
}

static void *open_bpf(const struct capture_options *options, int epoll_fd, GError **error)
{
	struct bpf *bpf = g_new0(struct bpf, 1);

	bpf->options = options;
	if (set_up(bpf, epoll_fd, error))
		return bpf;
	close_bpf(bpf);
	return NULL;
}

static struct capture_start start(void *state)
{
	struct bpf *bpf = state;
	struct controls *controls = bpf->programs->controls;
	int64_t origin_ns = dealer_begin(bpf->dealer);

	controls->sampling = true;
	bpf->off_cpu = off_cpu_begin(bpf->programs, bpf->options);
	return (struct capture_start){ .counted_from_ns = (int64_t)controls->start_ns,
				       .sampled_from_ns = origin_ns };
}

static int64_t maintain(void *state)
{
	struct bpf *bpf = state;
	g_autoptr(GError) error = NULL;
	int64_t deal_ns = dealer_run(bpf->dealer);

	off_cpu_run(&bpf->off_cpu);
	if (!cpus_refresh(bpf->cpus, &error))
		warn_once("a CPU is not being sampled: %s", error->message);
	return deal_ns;
}

static void drain(void *state, struct batch *batch, size_t max_bytes)
{
	struct bpf *bpf = state;

	batch->lost_ends = bpf->programs->controls->lost_ends;
	batch->ring_bytes = bpf->ring_bytes;
	/* Counters first, and the side band last: then each covers no more than it should. */
	g_array_append_vals(batch->cpus, bpf->programs->cpus, bpf->programs->possible_cpus);
	rings_drain(bpf->rings, batch->records, max_bytes);
	sideband_drain(bpf->sideband, now_ns(), batch->sideband);
}

static bool stop(void *state)
{
	struct bpf *bpf = state;

	/* First, since the target's time counts on while this waits. */
	if (!off_cpu_end(&bpf->off_cpu))
		return false;
	bpf->programs->controls->sampling = false;
	programs_send_times(bpf->programs);
	return true;
}

static bool name_kernel_address(void *bpf, uint64_t address, char *name, size_t name_bytes)
{
	return programs_name_kernel_address(((struct bpf *)bpf)->programs, address, name,
					    name_bytes);
}

const struct event_source bpf_source = {
	.name = "bpf",
	.gives = "any target, with steps, the critical path, kernel frames and sleeping threads",
	.sees_kernel = true,
	.requirements = requirements,
	.is_allowed = is_allowed,
	.open = open_bpf,
	.close = close_bpf,
	.start = start,
	.maintain = maintain,
	.drain = drain,
	.stop = stop,
	.name_kernel_address = name_kernel_address,
};

struct programs *bpf_source_programs(const struct capture *capture)
{
	struct bpf *bpf = capture_state_of(capture, &bpf_source);

	return bpf ? bpf->programs : NULL;
}
