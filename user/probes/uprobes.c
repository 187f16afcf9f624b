#include "probes/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sources/kernel.h"

#define MAX_CLOSERS 64
#define MAX_CREDIT_NS (30 * NS_PER_S)
#define SEMAPHORE_SHIFT 32 /* of its offset within a uprobe event's config */

struct uprobes {
	struct programs *programs;
	GThreadPool *closers;
	int closing;
	int event_type;
};

static void close_link(void *fd_plus_one, void *context)
{
	struct uprobes *uprobes = context;

	close(GPOINTER_TO_INT(fd_plus_one) - 1);
	g_atomic_int_add(&uprobes->closing, -1);
}

struct uprobes *uprobes_create(struct programs *programs)
{
	struct uprobes *uprobes = g_new0(struct uprobes, 1);

	uprobes->programs = programs;
	uprobes->closers = g_thread_pool_new(close_link, uprobes, MAX_CLOSERS, false, NULL);
	uprobes->event_type = kernel_uprobe_event_type();
	return uprobes;
}

void uprobes_destroy(struct uprobes *uprobes)
{
	g_thread_pool_free(uprobes->closers, false, true);
	g_free(uprobes);
}

static int attach_together(struct uprobes *uprobes, uint32_t pid, const char *path,
			   const struct uprobe *probes, size_t count, GArray *links)
{
	g_autofree uint64_t *columns = g_new(uint64_t, 3 * count);
	struct multi_uprobe multi = { path,  columns, columns + count, columns + 2 * count,
				      count, pid };

	for (size_t i = 0; i < count; i++) {
		columns[i] = probes[i].offset;
		columns[count + i] = probes[i].semaphore_offset;
		columns[2 * count + i] = probes[i].cookie;
	}
	int link = kernel_link_multi_uprobe(uprobes->programs->probe_program_fd, &multi);

	if (link < 0)
		return -link;
	g_array_append_val(links, link);
	return 0;
}

static int attach_one(struct uprobes *uprobes, uint32_t pid, const char *path,
		      const struct uprobe *probe, GArray *links)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = uprobes->event_type,
					      .config = probe->semaphore_offset << SEMAPHORE_SHIFT,
					      .uprobe_path = (uintptr_t)path,
					      .probe_offset = probe->offset };
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = probe->cookie);
	auto_close int event =
		(int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	int link = event < 0 ? -errno
			     : bpf_link_create(uprobes->programs->probe_program_fd, event,
					       BPF_PERF_EVENT, &options);

	if (link < 0)
		return -link;
	g_array_append_val(links, link);
	return 0;
}

int uprobes_attach(struct uprobes *uprobes, uint32_t pid, int file_fd, const struct uprobe *probes,
		   size_t count, GArray *links)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);
	int cause = 0;

	if (uprobes->programs->multi_uprobes)
		return attach_together(uprobes, pid, path, probes, count, links);
	for (size_t i = 0; i < count && !cause; i++)
		cause = attach_one(uprobes, pid, path, &probes[i], links);
	return cause;
}

void uprobes_detach(struct uprobes *uprobes, GArray *links)
{
	g_atomic_int_add(&uprobes->closing, (int)links->len);
	array_each(int, link, links)
		g_thread_pool_push(uprobes->closers, GINT_TO_POINTER(*link + 1), NULL);
	g_array_set_size(links, 0);
}

bool uprobes_are_detaching(const struct uprobes *uprobes)
{
	return g_atomic_int_get(&uprobes->closing) > 0;
}

void uprobes_void_steps(struct uprobes *uprobes)
{
	__atomic_add_fetch(&uprobes->programs->controls->era, 1, __ATOMIC_SEQ_CST);
}

int64_t uprobes_affordable_at_ns(const struct uprobes *uprobes)
{
	uint64_t paid_until_ns = 0;

	for (int cpu = 0; cpu < uprobes->programs->possible_cpus; cpu++)
		paid_until_ns =
			MAX(paid_until_ns, uprobes->programs->cpus[cpu].probes_paid_until_ns);
	return (int64_t)paid_until_ns + PROBE_ALLOWANCE_NS / 2;
}

/* The pauses grow with them, so the cost over time stays the same. */
void uprobes_lengthen_bursts(struct uprobes *uprobes)
{
	__u64 *credit_ns = &uprobes->programs->controls->probe_credit_ns;

	*credit_ns = MIN(2 * *credit_ns + PROBE_ALLOWANCE_NS, MAX_CREDIT_NS);
}

void uprobes_resume(struct uprobes *uprobes, bool forgive_debt)
{
	struct programs *programs = uprobes->programs;

	for (int cpu = 0; forgive_debt && cpu < programs->possible_cpus; cpu++)
		programs->cpus[cpu].probes_paid_until_ns = 0;
	programs->controls->attachment++;
	uprobes_void_steps(uprobes);
	__atomic_store_n(&programs->controls->probes_paused, false, __ATOMIC_SEQ_CST);
}
