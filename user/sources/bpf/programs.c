#include "sources/bpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cprof.skel.h"
#include "sources/bpf/kernel_types.h"
#include "sources/events.h"
#include "sources/kernel.h"

#define BTF_ROOM_BYTES (16 * MIB)

/* The most to which glibc would raise its own threshold for mapping a block. */
#define REUSED_BYTES (32 * MIB)

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

static void configure(struct programs *programs, const struct programs_options *options)
{
	struct cprof_bpf *skeleton = programs->skeleton;
	const struct target *target = options->target;
	struct settings settings = options->settings;

	settings.target = target->kind;
	settings.follow_children = target->follow_children;
	settings.cgroup_id = target->cgroup_id;
	settings.cgroup_controller = target->cgroup_controller;
	settings.off_cpu_ring = options->ring_count - 1;
	skeleton->rodata->settings = settings;

	bpf_map__set_max_entries(skeleton->maps.cpus, programs->possible_cpus);
	bpf_map__set_max_entries(skeleton->maps.work_counters,
				 programs->possible_cpus * WORK_COUNTERS);
	bpf_map__set_max_entries(skeleton->maps.timers, options->timer_count);
	bpf_map__set_max_entries(skeleton->maps.rings, options->ring_count);
	bpf_map__set_max_entries(skeleton->maps.named_pids, MAX(target->pids->len, 1));

	programs->probes.links_many = options->probes && kernel_has_multi_uprobes();
	if (programs->probes.links_many)
		bpf_program__set_expected_attach_type(skeleton->progs.on_probe,
						      ATTACH_MULTI_UPROBE);
	bpf_program__set_autoload(skeleton->progs.on_waking, options->wake_ups);
	bpf_program__set_autoload(skeleton->progs.on_soft_raise, options->wake_ups);
	bpf_program__set_autoload(skeleton->progs.on_probe, options->probes);
	bpf_program__set_autoload(skeleton->progs.sample_off_cpu, options->wake_ups);
}

static void *map_array(const struct bpf_map *map)
{
	size_t bytes = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* libbpf takes the path as it opens the programs, and reads the file as it loads them. */
static struct cprof_bpf *open_with_types(int *types_fd)
{
	struct cprof_bpf *skeleton = cprof_bpf__open();

	*types_fd = skeleton ? kernel_types_open(bpf_object__btf(skeleton->obj)) : -1;
	if (*types_fd < 0)
		return skeleton;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", *types_fd);
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);

	cprof_bpf__destroy(skeleton);
	return cprof_bpf__open_opts(&options);
}

static bool load(struct programs *programs, const struct programs_options *options, GError **error)
{
	/* The rings come later. This one only shows the kernel what kind of map they will be. */
	auto_close int model =
		bpf_map_create(BPF_MAP_TYPE_RINGBUF, NULL, 0, 0, getpagesize(), NULL);
	auto_close int types_fd = -1;
	struct cprof_bpf *skeleton = programs->skeleton =
		model < 0 ? NULL : open_with_types(&types_fd);

	if (!skeleton)
		return kernel_explain(errno, "create a BPF map", error);
	configure(programs, options);
	bpf_map__set_inner_map_fd(skeleton->maps.rings, model);
	/* We are known to have the privilege, so this errno is the verifier's no. */
	if (cprof_bpf__load(skeleton))
		return kernel_explain(errno == EACCES ? EINVAL : errno, "load the BPF programs",
				      error);
	programs->controls = &skeleton->bss->controls;
	programs->timer_program_fd = bpf_program__fd(skeleton->progs.on_timer);
	programs->cpus = map_array(skeleton->maps.cpus);
	programs->timers = map_array(skeleton->maps.timers);
	programs->probes = (struct probe_program){
		.fd = options->probes ? bpf_program__fd(skeleton->progs.on_probe) : -1,
		.links_many = programs->probes.links_many,
		.controls = &programs->controls->probes,
		.groups = map_array(skeleton->maps.probe_groups),
		.cpus = programs->cpus,
		.possible_cpus = programs->possible_cpus,
		.members_fd = bpf_map__fd(skeleton->maps.group_members),
		.sites_fd = bpf_map__fd(skeleton->maps.learnt_sites),
	};
	return (programs->cpus && programs->timers && programs->probes.groups) ||
	       kernel_explain(errno, "map the BPF counters", error);
}

/*
 * For the whole run, malloc() keeps large freed blocks to use again: first the room below, and then
 * the batches. Faulting each batch in afresh would cost a third of the recorder's speed.
 */
static void reuse_large_blocks(void)
{
	mallopt(M_MMAP_THRESHOLD, REUSED_BYTES);
	mallopt(M_TRIM_THRESHOLD, REUSED_BYTES);
}

/*
 * libbpf holds two copies of the kernel's BTF, whose page faults would be a tenth of our start-up.
 * So for that while, the room that malloc() will use next has huge pages.
 */
static bool load_in_huge_pages(struct programs *programs, const struct programs_options *options,
			       GError **error)
{
	char *room = g_malloc(BTF_ROOM_BYTES);
	char *first_page = room - (uintptr_t)room % getpagesize();

	madvise(first_page, BTF_ROOM_BYTES, MADV_HUGEPAGE);
	g_free(room);
	bool ok = load(programs, options, error);

	madvise(first_page, BTF_ROOM_BYTES, MADV_NOHUGEPAGE); /* NOLINT: it reads no memory */
	malloc_trim(0);
	return ok;
}

struct programs *programs_create(const struct programs_options *options, GError **error)
{
	struct programs *programs = g_new0(struct programs, 1);

	libbpf_set_print(options->verbose ? print_libbpf : NULL);
	programs->possible_cpus = libbpf_num_possible_cpus();
	programs->timer_count = options->timer_count;
	programs->kernel_names_hidden = !kernel_check_symbols(NULL);
	programs->hook_fds = array_of(int);
	g_array_set_clear_func(programs->hook_fds, (GDestroyNotify)close_fd);
	reuse_large_blocks();
	if (load_in_huge_pages(programs, options, error))
		return programs;
	programs_destroy(programs);
	return NULL;
}

void programs_destroy(struct programs *programs)
{
	if (programs->cpus)
		munmap(programs->cpus, programs->possible_cpus * sizeof(struct cpu_state));
	if (programs->timers)
		munmap(programs->timers, programs->timer_count * sizeof(struct timer_slot));
	if (programs->probes.groups)
		munmap(programs->probes.groups, MAX_PROBE_GROUPS * sizeof(struct probe_group));
	g_array_unref(programs->hook_fds);
	cprof_bpf__destroy(programs->skeleton);
	g_free(programs);
}

bool programs_set_rings(struct programs *programs, const int *ring_fds, uint32_t count,
			GError **error)
{
	g_autofree uint32_t *indexes = g_new(uint32_t, count);

	for (uint32_t i = 0; i < count; i++)
		indexes[i] = i;
	/* As a batch, since the kernel waits out a grace period after each call. */
	return !bpf_map_update_batch(bpf_map__fd(programs->skeleton->maps.rings), indexes, ring_fds,
				     &count, NULL) ||
	       kernel_explain(errno, "hand the rings to BPF", error);
}

void programs_count_work(struct programs *programs, int cpu)
{
	static const char *const names[WORK_COUNTERS] = {
		[WORK_INSTRUCTIONS] = "instructions", [WORK_CYCLES] = "cycles"
	};

	for (int i = 0; i < WORK_COUNTERS && programs->skeleton->rodata->settings.counts_work;
	     i++) {
		auto_close int fd = event_open(event_named(names[i], NULL), 0, cpu);

		if (fd >= 0) /* the map keeps it open */
			bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.work_counters),
					    &(uint32_t){ cpu * WORK_COUNTERS + i }, &fd, BPF_ANY);
	}
}

static int run_once(const struct bpf_program *program)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

enum iterated programs_iterate(int iterator_fd)
{
	char nothing;

	if (read(iterator_fd, &nothing, 1) == 0)
		return ITERATED_ALL;
	return errno == EAGAIN || errno == EINTR ? ITERATED_SOME : ITERATED_NONE;
}

static bool iterate(const struct bpf_link *link)
{
	auto_close int fd = bpf_iter_create(bpf_link__fd(link));
	enum iterated iterated = ITERATED_NONE;

	while (fd >= 0 && (iterated = programs_iterate(fd)) == ITERATED_SOME)
		continue;
	return iterated == ITERATED_ALL;
}

/* Architectures differ in which of these they have. */
static void hook_interrupts(struct programs *programs)
{
	const struct cprof_bpf *skeleton = programs->skeleton;
	const struct {
		const char *name;
		const struct bpf_program *on_entry;
	} hooks[] = {
		{ "irq_handler", skeleton->progs.on_device_interrupt },
		{ "softirq", skeleton->progs.on_soft_interrupt },
		{ "local_timer", skeleton->progs.on_timer_interrupt },
		{ "call_function", skeleton->progs.on_call_interrupt },
		{ "call_function_single", skeleton->progs.on_call_interrupt },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		g_autofree char *entry = g_strconcat(hooks[i].name, "_entry", NULL);
		g_autofree char *exit = g_strconcat(hooks[i].name, "_exit", NULL);
		int fds[2] = { -1, -1 };

		fds[0] = bpf_raw_tracepoint_open(
			exit, bpf_program__fd(skeleton->progs.on_interrupt_exit));
		if (fds[0] >= 0)
			fds[1] = bpf_raw_tracepoint_open(entry, bpf_program__fd(hooks[i].on_entry));
		g_array_append_vals(programs->hook_fds, fds, 2);
	}
}

bool programs_start(struct programs *programs, const struct target *target, GError **error)
{
	struct cprof_bpf *skeleton = programs->skeleton;
	int named_pids = bpf_map__fd(skeleton->maps.named_pids);

	programs->controls->start_ns = now_ns();
	array_each(uint32_t, pid, target->pids)
		bpf_map_update_elem(named_pids, pid, pid, BPF_ANY);
	if (run_once(skeleton->progs.learn_pid_level) || cprof_bpf__attach(skeleton))
		return kernel_explain(errno, "attach to the scheduler", error);
	if (!iterate(skeleton->links.visit_threads))
		return kernel_explain(errno, "list the target's threads", error);
	array_each(uint32_t, pid, target->pids)
		bpf_map_delete_elem(named_pids, pid);
	if (bpf_program__autoload(skeleton->progs.on_waking))
		hook_interrupts(programs);
	return true;
}

int64_t programs_threads_at_rest(const struct programs *programs)
{
	const struct cprof_bpf__bss *variables = programs->skeleton->bss;
	int64_t threads = variables->controls.last_serial;

	for (size_t i = 0; i < G_N_ELEMENTS(variables->awake_counts); i++)
		threads -= variables->awake_counts[i][0];
	return threads;
}

void programs_send_times(struct programs *programs)
{
	iterate(programs->skeleton->links.visit_threads);
}

int programs_open_off_cpu(struct programs *programs)
{
	return fcntl(bpf_link__fd(programs->skeleton->links.sample_off_cpu), F_DUPFD_CLOEXEC, 0);
}

int programs_map_fd(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_fd_by_name(programs->skeleton->obj, name);
}

void programs_outdate_copied_stacks(struct programs *programs)
{
	iterate(programs->skeleton->links.outdate_copied_stacks);
}

bool programs_name_kernel_address(struct programs *programs, uint64_t address, char *name,
				  size_t name_bytes)
{
	struct kernel_name_query *query = &programs->skeleton->bss->kernel_name_query;

	query->address = address;
	if (programs->kernel_names_hidden ||
	    run_once(programs->skeleton->progs.name_kernel_address))
		return false;
	/* A module's name follows after a space, and an unknown address comes back as a number. */
	query->name[strcspn(query->name, " ")] = '\0';
	g_strlcpy(name, g_str_has_prefix(query->name, "0x") ? "[kernel]" : query->name, name_bytes);
	return true;
}
