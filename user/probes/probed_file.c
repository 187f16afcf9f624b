#include "probes/probed_file.h"

#include <errno.h>

enum probe_state {
	PROBE_OUT,
	PROBE_IN,
	PROBE_REFUSED,
};

struct placed_probe {
	uint64_t site_offset;
	struct uprobe uprobe;
	enum probe_need need;
	enum probe_state state;
};

struct probed_file *probed_file_create(struct code_file *code, const char *path)
{
	struct probed_file *file = g_new(struct probed_file, 1);

	*file = (struct probed_file){ .code = code,
				      .path = g_strdup(path),
				      .probes = array_of(struct placed_probe) };
	for (int need = 0; need < NEED_COUNT; need++)
		file->links[need] = g_ptr_array_new();
	return file;
}

void probed_file_destroy(struct probed_file *file)
{
	code_file_release(file->code);
	for (int need = 0; need < NEED_COUNT; need++)
		g_ptr_array_unref(file->links[need]);
	g_array_unref(file->probes);
	g_free(file->path);
	g_free(file);
}

static struct placed_probe *find(const struct probed_file *file, const struct found_probe *found)
{
	array_each(struct placed_probe, placed, file->probes)
		if (placed->site_offset == found->offset &&
		    placed->uprobe.cookie.kind == found->kind)
			return placed;
	return NULL;
}

void probed_file_add(struct probed_file *file, const struct found_probe *found,
		     enum probe_need need)
{
	struct placed_probe *known = find(file, found);

	if (known) {
		known->need = known->state == PROBE_IN ? known->need : MIN(known->need, need);
		return;
	}
	struct probe_place place = found->is_usdt
					   ? code_file_usdt_place(file->code, found->offset)
					   : code_file_place(file->code, found->offset, found->kind,
							     machine_has_shadow_stacks());
	struct placed_probe placed = {
		.site_offset = found->offset,
		.uprobe = { .offset = found->offset + place.moved_bytes,
			    .semaphore_offset = found->semaphore_offset,
			    .cookie = { .kind = found->kind,
					.is_stepped = place.way == PROBE_STEPPED,
					.is_in_loop = place.is_in_loop,
					.moved_bytes = place.moved_bytes,
					.sp_change = place.sp_change } },
		.need = need,
		.state = place.way == PROBE_NEVER ? PROBE_REFUSED : PROBE_OUT,
	};

	if (place.way == PROBE_NEVER && found->name)
		warn_once("%s in %s begins with no instruction that is safe to probe, so its calls "
			  "are not seen; name another function with --step or --wait",
			  found->name, file->path);
	g_array_append_val(file->probes, placed);
}

bool probed_file_has(const struct probed_file *file, const struct found_probe *found)
{
	const struct placed_probe *placed = find(file, found);

	return placed && placed->state != PROBE_REFUSED;
}

/* Gives 0 or an errno. */
static int link_probes(struct probed_file *file, const struct linker *linker,
		       struct placed_probe *const *probes, size_t count)
{
	g_autofree struct uprobe *uprobes = g_new(struct uprobe, count);

	for (size_t i = 0; i < count; i++)
		uprobes[i] = probes[i]->uprobe;
	int fd = uprobes_link(linker->program, linker->pid, code_file_fd(file->code), uprobes,
			      count);
	struct link *link = fd < 0 ? NULL : links_add(linker->links, fd, linker->group);

	if (link)
		g_ptr_array_add(file->links[probes[0]->need], link);
	for (size_t i = 0; i < count; i++)
		probes[i]->state = link ? PROBE_IN : PROBE_REFUSED;
	return link ? 0 : fd < 0 ? -fd : EMFILE;
}

static bool attach_for(struct probed_file *file, const struct linker *linker, enum probe_need need)
{
	g_autoptr(GPtrArray) due = g_ptr_array_new();

	array_each(struct placed_probe, placed, file->probes)
		if (placed->state == PROBE_OUT && placed->need == need)
			g_ptr_array_add(due, placed);
	struct placed_probe **probes = (struct placed_probe **)due->pdata;

	if (due->len > 1 && linker->program->links_many &&
	    !link_probes(file, linker, probes, due->len))
		return true;
	/* One by one, so that a probe that the kernel refuses takes no other with it. */
	for (guint i = 0; i < due->len; i++) {
		int cause = link_probes(file, linker, probes + i, 1);

		if (cause && cause != ESRCH)
			warn_once("cannot probe %s, so steps may be missed: %s%s", file->path,
				  g_strerror(cause),
				  cause == EACCES || cause == EPERM ? "; that needs CAP_SYS_ADMIN"
								    : "");
	}
	return due->len;
}

bool probed_file_attach(struct probed_file *file, const struct linker *linker,
			enum probe_need last_need)
{
	bool any = false;

	for (enum probe_need need = 0; need <= last_need; need++)
		any |= attach_for(file, linker, need);
	return any;
}

void probed_file_detach(struct probed_file *file, struct links *links, enum probe_need first_need)
{
	for (enum probe_need need = first_need; need < NEED_COUNT; need++) {
		for (guint i = 0; i < file->links[need]->len; i++)
			links_close(links, file->links[need]->pdata[i]);
		g_ptr_array_set_size(file->links[need], 0);
	}
	array_each(struct placed_probe, placed, file->probes)
		if (placed->state == PROBE_IN && placed->need >= first_need)
			placed->state = PROBE_OUT;
}
