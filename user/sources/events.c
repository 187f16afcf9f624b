#include "sources/events.h"

#include <errno.h>
#include <sched.h>

#include "sources/kernel.h"

#define HARDWARE(text, number, rate)                                                               \
	{                                                                                          \
		.name = (text), .type = PERF_TYPE_HARDWARE, .config = (number),                    \
		.usual_rate_hz = (rate)                                                            \
	}

/* Below this a hardware counter would do little but interrupt. */
#define MIN_HARDWARE_PERIOD 1000

static const struct counted_event events[] = {
	HARDWARE("cycles", PERF_COUNT_HW_CPU_CYCLES, 3000000000),
	HARDWARE("instructions", PERF_COUNT_HW_INSTRUCTIONS, 3000000000),
	HARDWARE("cache-misses", PERF_COUNT_HW_CACHE_MISSES, 10000000),
	HARDWARE("branch-misses", PERF_COUNT_HW_BRANCH_MISSES, 10000000),
	{ .name = "page-faults",
	  .type = PERF_TYPE_SOFTWARE,
	  .config = PERF_COUNT_SW_PAGE_FAULTS,
	  .usual_rate_hz = 10000 },
};

const struct counted_event *event_named(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		if (g_str_equal(events[i].name, name))
			return &events[i];
		g_string_append_printf(names, " %s", events[i].name);
	}
	fail_usage(error, "there is no event '%s'; choose from%s", name, names->str);
	return NULL;
}

/* Odd, so that it keeps in step with no loop of a power of two. */
int64_t event_period(const struct counted_event *event, int frequency_hz)
{
	return MAX(event->usual_rate_hz / frequency_hz,
		   event->type == PERF_TYPE_HARDWARE ? MIN_HARDWARE_PERIOD : 1) |
	       1;
}

int event_open(const struct counted_event *event, int64_t period, int cpu)
{
	struct perf_event_attr attributes = { .type = event->type,
					      .config = event->config,
					      .sample_period = period };

	return kernel_open_cpu_event(&attributes, cpu);
}

bool event_exists(const struct counted_event *event)
{
	auto_close int fd = event_open(event, 0, sched_getcpu());

	return fd >= 0 || (errno != ENOENT && errno != EOPNOTSUPP && errno != ENODEV);
}

bool events_check_counters(GError **error)
{
	return (event_exists(event_named("instructions", NULL)) &&
		event_exists(event_named("cycles", NULL))) ||
	       fail(error, "this machine has none, so a pinned worker's extra work and a slow core "
			   "may look alike; on a virtual machine, turn on its virtual PMU");
}
