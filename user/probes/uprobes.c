#include "probes/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sources/kernel.h"

#define SEMAPHORE_SHIFT 32 /* of its offset within a uprobe event's config */

static int link_many(int program_fd, uint32_t pid, const char *path, const struct uprobe *probes,
		     size_t count)
{
	g_autofree uint64_t *columns = g_new(uint64_t, 3 * count);
	struct multi_uprobe multi = { path,  columns, columns + count, columns + 2 * count,
				      count, pid };

	for (size_t i = 0; i < count; i++) {
		columns[i] = probes[i].offset;
		columns[count + i] = probes[i].semaphore_offset;
		columns[2 * count + i] = probes[i].cookie.bits;
	}
	return kernel_link_multi_uprobe(program_fd, &multi);
}

static int link_one(int program_fd, uint32_t pid, const char *path, const struct uprobe *probe)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = kernel_uprobe_event_type(),
					      .config = probe->semaphore_offset << SEMAPHORE_SHIFT,
					      .uprobe_path = (uintptr_t)path,
					      .probe_offset = probe->offset };
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = probe->cookie.bits);
	auto_close int event =
		(int)syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return event < 0 ? -errno : bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);
}

int uprobes_link(const struct probe_program *program, uint32_t pid, int file_fd,
		 const struct uprobe *probes, size_t count)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file_fd);

	return program->links_many ? link_many(program->fd, pid, path, probes, count)
				   : link_one(program->fd, pid, path, probes);
}
