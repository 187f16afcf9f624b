#include "recorder/counters.h"

#include <string.h>

/* The second figure in /proc/uptime, in seconds. */
static int64_t host_idle_ns(void)
{
	g_autofree char *text = NULL;
	const char *idle =
		g_file_get_contents("/proc/uptime", &text, NULL, NULL) ? strchr(text, ' ') : NULL;

	return idle ? (int64_t)(g_ascii_strtod(idle, NULL) * NS_PER_S) : 0;
}

void counters_init(struct counters *counters)
{
	*counters =
		(struct counters){ .cpus = array_of(struct cpu_state), .idle_ns = host_idle_ns() };
}

void counters_see_batch(struct counters *counters, const struct batch *batch)
{
	counters->drains++;
	counters->drained_bytes += batch->records->len;
	counters->peak_bytes = MAX(counters->peak_bytes, batch->records->len);
}

void counters_write(struct counters *counters, struct writer *writer, const struct batch *batch)
{
	int64_t grown[COUNTER_COUNT] = { [COUNTER_DRAINS] = counters->drains,
					 [COUNTER_DRAINED_BYTES] = counters->drained_bytes,
					 [COUNTER_RING_PEAK_BYTES] = counters->peak_bytes,
					 [COUNTER_RING_SIZE_BYTES] = batch->ring_bytes };

	g_array_set_size(counters->cpus, batch->cpus->len);
	for (guint cpu = 0; cpu < batch->cpus->len; cpu++) {
		const struct cpu_state *now = &g_array_index(batch->cpus, struct cpu_state, cpu);
		struct cpu_state *before = &g_array_index(counters->cpus, struct cpu_state, cpu);
		int64_t part_ns[PART_COUNT];

		for (int part = 0; part < PART_COUNT; part++)
			part_ns[part] = (int64_t)(now->part_ns[part] - before->part_ns[part]);
		writer_cpu_time(writer, batch->drained_ns, (int)cpu, part_ns);
		counters->running_ns += part_ns[PART_RUNNING];
		grown[COUNTER_RING_FULL] += (int64_t)(now->lost_samples - before->lost_samples);
		grown[COUNTER_NO_STACK] += (int64_t)(now->bare_samples - before->bare_samples);
		grown[COUNTER_LOST_MARKS] += (int64_t)(now->lost_marks - before->lost_marks);
		grown[COUNTER_TAKEN] += (int64_t)(now->taken - before->taken);
		if (now->lost_threads)
			warn_once("the kernel had no memory to follow a new thread, so it may be "
				  "missing; free some, or raise our cgroup's limit");
		*before = *now;
	}
	grown[COUNTER_OWN_CPU_NS] = own_cpu_ns() - counters->own_cpu_ns;
	counters->own_cpu_ns += grown[COUNTER_OWN_CPU_NS];
	grown[COUNTER_IDLE_NS] = host_idle_ns() - counters->idle_ns;
	counters->idle_ns += grown[COUNTER_IDLE_NS];
	grown[COUNTER_ALL_ASLEEP_NS] = batch->all_asleep_ns - counters->all_asleep_ns;
	counters->all_asleep_ns = batch->all_asleep_ns;
	counters->drains = counters->drained_bytes = counters->peak_bytes = 0;
	counters->lost += grown[COUNTER_RING_FULL];
	for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
		writer_count(writer, batch->drained_ns, counter, grown[counter]);
}
