#include "sources/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define VERSION(major, minor, patch) ((major)*1000000L + (minor)*1000L + (patch))

/* Open whatever the number of CPUs: programs, maps, links, the recording and the streams. */
#define FIXED_FILES 64
/* A side band, and the two timers that shuffling needs with their links. */
#define MIN_FILES_PER_CPU 5
/* For the binaries of a small target, their debug files and its probes. */
#define MIN_SPARE_FILES 32

/* Draining, recording, writing results, and one that closes probes. */
#define MIN_THREADS 4

static long parse_version(const char *text)
{
	long parts[3] = { 0 };
	char *rest = (char *)text;

	for (int i = 0; i < 3 && (i == 0 || *rest++ == '.'); i++)
		parts[i] = strtol(rest, &rest, 10);
	return VERSION(parts[0], parts[1], parts[2]);
}

bool kernel_version_is_safe(const char *release, const char *version)
{
	/* Debian's release says 6.1.0 whatever the patch level; its version has the true one. */
	const char *debian = strstr(version, "Debian ");
	long number = parse_version(debian ? debian + strlen("Debian ") : release);

	return !(number >= VERSION(5, 19, 0) && number < VERSION(6, 1, 36)) &&
	       !(number >= VERSION(6, 2, 0) && number < VERSION(6, 3, 10));
}

/* The start of a small file, or "". */
static const char *read_start(const char *path, char *text, size_t size_bytes)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = read(fd, text, size_bytes - 1);

	text[MAX(length, 0)] = '\0';
	return text;
}

bool kernel_check_safe(GError **error)
{
	struct utsname name;

	uname(&name);
	return kernel_version_is_safe(name.release, name.version) ||
	       fail(error,
		    "kernel %s can lock up when BPF reads a stack; upgrade to 6.1.36, 6.3.10 or "
		    "later, or pass --unsafe-kernel if yours has the fix",
		    name.release);
}

bool kernel_check_btf(GError **error)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) == 0 ||
	       fail(error,
		    "the kernel's BTF is not at /sys/kernel/btf/vmlinux; mount /sys, or boot "
		    "a kernel built with CONFIG_DEBUG_INFO_BTF");
}

/* A program that does nothing. Returns a descriptor, or -errno. */
static int load_empty_program(enum bpf_prog_type type, int attach_type)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(type, NULL, "Dual BSD/GPL", code, G_N_ELEMENTS(code), &options);
}

bool kernel_check_privilege(GError **error)
{
	auto_close int program = load_empty_program(BPF_PROG_TYPE_PERF_EVENT, 0);

	if (program == -ENOSYS)
		return fail(error,
			    "this kernel has no BPF; boot one built with CONFIG_BPF_SYSCALL");
	return (program != -EPERM && program != -EACCES) ||
	       fail(error, "no privilege to load BPF programs; run with sudo, or with the "
			   "capabilities CAP_BPF, CAP_PERFMON and CAP_SYS_PTRACE");
}

bool kernel_check_lockdown(GError **error)
{
	char text[128];

	return !strstr(read_start("/sys/kernel/security/lockdown", text, sizeof(text)),
		       "[confidentiality]") ||
	       fail(error, "kernel lockdown forbids BPF to read the kernel's memory; boot with "
			   "lockdown=integrity or lockdown=none");
}

long kernel_perf_setting(const char *name)
{
	g_autofree char *path = g_strconcat("/proc/sys/kernel/perf_event_", name, NULL);
	char text[32];

	return strtol(read_start(path, text, sizeof(text)), NULL, 10);
}

bool kernel_check_rate(int frequency_hz, GError **error)
{
	long limit_hz = kernel_perf_setting("max_sample_rate");

	return !limit_hz || frequency_hz <= limit_hz ||
	       fail(error,
		    "-F %d is above the kernel's limit of %ld Hz; lower it, or raise the sysctl "
		    "kernel.perf_event_max_sample_rate",
		    frequency_hz, limit_hz);
}

bool kernel_check_files(GError **error)
{
	uint64_t needed = MIN_SPARE_FILES + MIN_FILES_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN);

	return kernel_raise_file_limit() >= needed ||
	       fail(error,
		    "the limit on open files is too low; raise it with ulimit -n to %" PRIu64
		    " or more",
		    FIXED_FILES + needed);
}

static void *pass_gate(void *gate)
{
	g_mutex_lock(gate);
	g_mutex_unlock(gate);
	return NULL;
}

bool kernel_check_threads(GError **error)
{
	static GMutex gate;
	GThread *threads[MIN_THREADS];
	int started = 0;

	g_mutex_lock(&gate);
	while (started < MIN_THREADS &&
	       (threads[started] = g_thread_try_new("cprof-bpf", pass_gate, &gate, NULL)))
		started++;
	g_mutex_unlock(&gate);
	for (int i = 0; i < started; i++)
		g_thread_join(threads[i]);
	return started == MIN_THREADS ||
	       fail(error, "cannot start a thread; raise the limit with ulimit -u, or the cgroup's "
			   "pids.max");
}

bool kernel_check_proc(GError **error)
{
	return access("/proc/self/ns/pid", F_OK) == 0 ||
	       fail(error, "/proc does not show this process; mount -t proc proc /proc, or enter "
			   "the container's PID namespace along with its mounts");
}

bool kernel_check_proc_pids(GError **error)
{
	g_autofree char *status = NULL;
	const char *pids = g_file_get_contents("/proc/self/status", &status, NULL, NULL)
				   ? strstr(status, "\nNSpid:\t")
				   : NULL;

	/* It lists our PID in each namespace, from that of /proc down to our own. */
	if (pids)
		pids += strlen("\nNSpid:\t");
	return !pids || pids[strcspn(pids, "\t\n")] != '\t' ||
	       fail(error, "/proc is that of another PID namespace; mount our own, as unshare "
			   "--mount-proc and nsenter --mount do");
}

bool kernel_check_symbols(GError **error)
{
	/*
	 * We take no names from this file, but the policy that it follows binds us too. Its first
	 * few addresses can be zero in any case.
	 */
	char page[4096];
	g_auto(GStrv) lines =
		g_strsplit(read_start("/proc/kallsyms", page, sizeof(page)), "\n", -1);

	for (char **line = lines; *line; line++)
		if (strtoull(*line, NULL, 16))
			return true;
	return fail(error, "the kernel hides its addresses, so its frames show as [kernel]; run "
			   "with CAP_SYSLOG, and set the sysctl kernel.kptr_restrict to 0 or 1");
}

int kernel_uprobe_event_type(void)
{
	char text[32];

	read_start("/sys/bus/event_source/devices/uprobe/type", text, sizeof(text));
	return *text ? (int)strtol(text, NULL, 10) : -1;
}

bool kernel_check_uprobes(GError **error)
{
	return kernel_uprobe_event_type() >= 0 ||
	       fail(error, "this kernel has no uprobes, so steps are windows of time; boot one "
			   "built with CONFIG_UPROBE_EVENTS");
}

bool kernel_explain(int cause, const char *action, GError **error)
{
	if (cause == EMFILE || cause == ENFILE)
		return fail(error, "cannot %s: too many open files; raise the limit with ulimit -n",
			    action);
	if (cause == ENOMEM)
		return fail(error,
			    "cannot %s: out of memory; lower --stack-limit, or raise the cgroup's "
			    "memory limit",
			    action);
	if (!kernel_check_privilege(error) || !kernel_check_lockdown(error))
		return false;
	if (cause == EPERM || cause == EACCES)
		return fail(error,
			    "cannot %s: %s; run with sudo, and see that no container or security "
			    "module forbids bpf() and perf_event_open()",
			    action, g_strerror(cause));
	return fail(error,
		    "cannot %s: %s; cprof-bpf needs Linux 6.1 or later, and --verbose shows more",
		    action, g_strerror(cause));
}

int kernel_link_multi_uprobe(int program_fd, const struct multi_uprobe *probes)
{
	struct {
		uint32_t program_fd, target_fd, attach_type, link_flags;
		uint64_t path, offsets, semaphore_offsets, cookies;
		uint32_t count, flags, pid, unused;
	} attributes = {
		.program_fd = program_fd,
		.attach_type = ATTACH_MULTI_UPROBE,
		.path = (uintptr_t)probes->path,
		.offsets = (uintptr_t)probes->offsets,
		.semaphore_offsets = (uintptr_t)probes->semaphore_offsets,
		.cookies = (uintptr_t)probes->cookies,
		.count = probes->count,
		.pid = probes->pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));

	return fd < 0 ? -errno : fd;
}

bool kernel_has_multi_uprobes(void)
{
	auto_close int program = load_empty_program(BPF_PROG_TYPE_KPROBE, ATTACH_MULTI_UPROBE);
	uint64_t offset = 0;
	struct multi_uprobe probe = { .path = "/", .offsets = &offset, .count = 1 };

	/* Both calls must fail. A kernel that knows such links objects only to the path. */
	if (program < 0 || kernel_link_multi_uprobe(program, &probe) != -EBADF)
		return false;
	/* The first ones saw a single thread of a process. The mend also began to check PIDs. */
	probe.pid = UINT32_MAX;
	return kernel_link_multi_uprobe(program, &probe) == -EINVAL;
}

int kernel_open_cpu_event(struct perf_event_attr *attributes, int cpu)
{
	attributes->size = sizeof(*attributes);
	return (int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

GArray *kernel_online_cpus(void)
{
	GArray *cpus = array_of(int);
	char text[4096];

	read_start("/sys/devices/system/cpu/online", text, sizeof(text));
	for (char *at = text; g_ascii_isdigit(*at); at += *at == ',') {
		int cpu = (int)strtol(at, &at, 10);
		int last = *at == '-' ? (int)strtol(at + 1, &at, 10) : cpu;

		for (; cpu <= last; cpu++)
			g_array_append_val(cpus, cpu);
	}
	return cpus;
}

uint64_t kernel_raise_file_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	return MAX(limit.rlim_cur, FIXED_FILES) - FIXED_FILES;
}
