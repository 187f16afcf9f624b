#include "steps/sink.h"

#include <string.h>

uint32_t sink_other_task(struct sink *sink, const struct other_task *task)
{
	char name[NAME_BYTES + 1] = { 0 };

	memcpy(name, task->name, NAME_BYTES);
	return *name ? writer_task(sink->writer, task->pid, task->tid, name) : 0;
}

static char *name_device_interrupt(uint32_t number)
{
	g_autofree char *path = g_strdup_printf("/sys/kernel/irq/%u/actions", number);
	g_autofree char *actions = NULL;

	if (!g_file_get_contents(path, &actions, NULL, NULL) || !*g_strchomp(actions))
		return g_strdup_printf("irq %u", number);
	return g_strdup_printf("irq %u (%s)", number, actions);
}

static char *name_interrupt(uint32_t interrupt)
{
	static const char *const soft[] = { "HI",	"TIMER",   "NET_TX", "NET_RX",	"BLOCK",
					    "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };
	uint32_t number = interrupt - INTERRUPT_CLASS(interrupt);

	switch (INTERRUPT_CLASS(interrupt)) {
	case INTERRUPT_DEVICE:
		return name_device_interrupt(number);
	case INTERRUPT_SOFT:
		return g_strdup_printf("softirq %s",
				       number < G_N_ELEMENTS(soft) ? soft[number] : "?");
	case INTERRUPT_TIMER:
		return g_strdup("local timer");
	default:
		return g_strdup("function call IPI");
	}
}

uint32_t sink_interrupt(struct sink *sink, uint32_t interrupt)
{
	static GHashTable *names;

	if (!interrupt)
		return 0;
	if (!names)
		names = g_hash_table_new(NULL, NULL);
	char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(interrupt));

	if (!name) {
		name = name_interrupt(interrupt);
		g_hash_table_insert(names, GUINT_TO_POINTER(interrupt), name);
	}
	return writer_task(sink->writer, 0, 0, name);
}
