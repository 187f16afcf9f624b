#include "sources/bpf/interrupt_cost.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PERIOD_NS (50 * NS_PER_US)
#define INTERRUPTS 20

/* A longer gap was no mere interrupt. */
#define MAX_COST_NS (20 * NS_PER_US)

uint32_t measure_interrupt_cost_ns(void)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = PERIOD_NS };
	auto_close int timer =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	int64_t longest_ns[INTERRUPTS / 2] = { 0 }, last_ns = now_ns();
	int64_t end_ns = timer < 0 ? 0 : last_ns + INTERRUPTS * PERIOD_NS;

	/* Each interrupt is a gap between two readings of the clock. We want the median one. */
	for (int64_t time_ns; (time_ns = now_ns()) < end_ns; last_ns = time_ns) {
		int64_t gap_ns = time_ns - last_ns;

		for (size_t i = 0; i < G_N_ELEMENTS(longest_ns); i++) {
			int64_t shorter_ns = MIN(gap_ns, longest_ns[i]);

			longest_ns[i] = MAX(gap_ns, longest_ns[i]);
			gap_ns = shorter_ns;
		}
	}
	return MIN(longest_ns[G_N_ELEMENTS(longest_ns) - 1], MAX_COST_NS);
}
