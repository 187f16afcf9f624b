/* What this kernel and our limits allow. Every probe for a feature lives here. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"

/*
 * Whether BPF may read user memory from the perf interrupt without risking a lock-up. This alone
 * goes by version, since trying it is the danger. The arguments are uname's.
 */
bool kernel_version_is_safe(const char *release, const char *version);

/* Each is true, or fails with the cause and the remedy. */
bool kernel_check_safe(GError **error);
bool kernel_check_btf(GError **error);
bool kernel_check_privilege(GError **error);
bool kernel_check_lockdown(GError **error);
bool kernel_check_rate(int frequency_hz, GError **error);
bool kernel_check_files(GError **error);
bool kernel_check_threads(GError **error);
bool kernel_check_proc(GError **error);
bool kernel_check_proc_pids(GError **error);
bool kernel_check_symbols(GError **error);
bool kernel_check_uprobes(GError **error);

/* Fails with the likeliest reason why `action` ended in the errno `cause`. */
bool kernel_explain(int cause, const char *action, GError **error);

bool kernel_has_multi_uprobes(void);

/* The sysctl kernel.perf_event_NAME, or 0. */
long kernel_perf_setting(const char *name);

/* The type of perf event that is a uprobe, or -1. */
int kernel_uprobe_event_type(void);

/* A link with many uprobes. libbpf 1.1 has no call for it. Returns a descriptor, or -errno. */
#define ATTACH_MULTI_UPROBE 48
struct multi_uprobe {
	const char *path;
	const uint64_t *offsets, *semaphore_offsets, *cookies;
	uint32_t count;
	uint32_t pid;
};

int kernel_link_multi_uprobe(int program_fd, const struct multi_uprobe *probes);

/* Opens an event for all tasks on one CPU. Returns a descriptor, or -1 with errno set. */
int kernel_open_cpu_event(struct perf_event_attr *attributes, int cpu);

/* The numbers of the CPUs that are online now, as ints. */
GArray *kernel_online_cpus(void);

/* Raises our soft limit on open files to the hard one. Returns what our fixed needs leave of it. */
uint64_t kernel_raise_file_limit(void);
