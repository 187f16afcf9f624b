#include "probes/probed_process.h"

#include <errno.h>
#include <fcntl.h>

#include "probes/runtimes.h"

/* Each is a link of its own until the next burst, and so an open file. */
#define MAX_LEARNT_PLACES 1024

struct placed_probe {
	struct uprobe probe;
	bool optional;
	bool attached;
	bool refused;
};

struct probed_file {
	int64_t id;
	int fd;
	char *path;
	GArray *probes;
};

static void destroy_file(void *pointer)
{
	struct probed_file *file = pointer;

	close_fd(&file->fd);
	g_array_unref(file->probes);
	g_free(file->path);
	g_free(file);
}

void probed_process_init(struct probed_process *process, struct programs *programs,
			 struct uprobes *uprobes)
{
	*process = (struct probed_process){ process->pid,
					    programs,
					    uprobes,
					    .has_new_files = true,
					    .files = keyed_table(destroy_file),
					    .learnt = array_of(uint64_t),
					    .links = array_of(int) };
}

void probed_process_destroy(void *pointer)
{
	struct probed_process *process = pointer;

	probed_process_detach(process);
	probed_process_unlearn(process, 0, UINT64_MAX);
	g_hash_table_unref(process->files);
	g_array_unref(process->learnt);
	g_array_unref(process->links);
	g_free(process);
}

static struct placed_probe *place(struct probed_process *process, struct mapped_file *mapped,
				  struct uprobe probe, bool optional)
{
	struct probed_file *file = keyed_get(process->files, mapped_file_id(mapped), sizeof(*file));
	struct placed_probe placed = { probe, .optional = optional };

	if (!file->probes) {
		file->fd = fcntl(mapped_file_fd(mapped), F_DUPFD_CLOEXEC, 0);
		file->path = g_strdup(mapped_file_path(mapped));
		file->probes = array_of(struct placed_probe);
	}
	array_each(struct placed_probe, other, file->probes)
		if (other->probe.offset == probe.offset &&
		    COOKIE_KIND(other->probe.cookie) == COOKIE_KIND(probe.cookie))
			return other;
	if (probe.cookie == MARK_MPI_COLLECTIVE) {
		process->mpi_job = process->mpi_job ? process->mpi_job : mpi_job_of(process->pid);
		placed.probe.cookie = COOKIE(MARK_MPI_COLLECTIVE, process->mpi_job);
	}
	g_array_append_val(file->probes, placed);
	return &g_array_index(file->probes, struct placed_probe, file->probes->len - 1);
}

void probed_process_add(struct probed_process *process, struct mapped_file *file,
			struct uprobe probe, bool optional)
{
	place(process, file, probe, optional);
}

static bool is_due(const struct placed_probe *placed, bool with_optional)
{
	return !placed->attached && !placed->refused && (with_optional || !placed->optional);
}

static bool attach_file(struct probed_process *process, struct probed_file *file,
			bool with_optional)
{
	g_autoptr(GArray) due = array_of(struct uprobe);

	array_each(struct placed_probe, placed, file->probes)
		if (is_due(placed, with_optional))
			g_array_append_val(due, placed->probe);
	if (!due->len)
		return false;
	int cause = uprobes_attach(process->uprobes, process->pid, file->fd,
				   (struct uprobe *)(void *)due->data, due->len, process->links);

	array_each(struct placed_probe, placed, file->probes)
		if (is_due(placed, with_optional))
			*(cause ? &placed->refused : &placed->attached) = true;
	if (cause && cause != ESRCH)
		warn_once("cannot probe %s, so steps may be missed: %s%s", file->path,
			  g_strerror(cause),
			  cause == EACCES || cause == EPERM ? "; that needs CAP_SYS_ADMIN" : "");
	return !cause;
}

bool probed_process_attach(struct probed_process *process, bool with_optional)
{
	bool any = false;

	table_each(struct probed_file, file, process->files)
		any |= attach_file(process, file, with_optional);
	return any;
}

void probed_process_detach(struct probed_process *process)
{
	uprobes_detach(process->uprobes, process->links);
	table_each(struct probed_file, file, process->files)
		array_each(struct placed_probe, placed, file->probes)
			placed->attached = false;
}

/*
 * The address is the target's word, and a probe in the midst of an instruction changes that one.
 * It could even do so in a set-uid program, since probes outlast an exec by a moment.
 */
static bool probe_place(struct probed_process *process, struct stacks *stacks, struct image *image,
			uint64_t address, enum mark_kind kind)
{
	struct mapping *mapping = image_find(image, address, now_ns());
	struct mapped_file *file = mapping ? image_file(image, mapping) : NULL;

	if (!file)
		return false;
	if (!stacks_has_instruction_at(stacks, image, address)) {
		warn_once("a place in %s is not known to start an instruction, so steps may be "
			  "missed; keep its symbols or unwind tables",
			  mapping->path);
		return false;
	}
	struct uprobe probe = { address - mapping->start + mapping->file_offset, .cookie = kind };
	struct placed_probe *placed = place(process, file, probe, false);

	if (process->links->len) /* else it goes in with the rest, at the next burst */
		attach_file(process, keyed_find(process->files, mapped_file_id(file)), false);
	return !placed->refused;
}

void probed_process_learn(struct probed_process *process, struct stacks *stacks,
			  struct image *image, uint64_t address, enum mark_kind kind)
{
	if (process->learnt->len >= MAX_LEARNT_PLACES) {
		warn_once("a process waits at over %d places; the rest count as work",
			  MAX_LEARNT_PLACES);
		address = ALL_OTHER_PLACES;
	}
	array_each(uint64_t, known, process->learnt)
		if (*known == address)
			return;
	g_array_append_val(process->learnt, address);
	programs_set_probed(process->programs, process->pid, address,
			    probe_place(process, stacks, image, address, kind));
}

void probed_process_unlearn(struct probed_process *process, uint64_t start, uint64_t length_bytes)
{
	for (guint i = process->learnt->len; i--;) {
		uint64_t address = g_array_index(process->learnt, uint64_t, i);

		if (address - start >= length_bytes)
			continue;
		programs_forget_probed(process->programs, process->pid, address);
		g_array_remove_index_fast(process->learnt, i);
	}
}
