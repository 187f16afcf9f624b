#include "runtimes/finder.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/text.h"
#include "elf/elf_file.h"
#include "sources/bpf/programs.h"
#include "sources/bpf/source.h"
#include "sources/capture.h"
#include "sources/sideband.h"

/* What is known of files is cheap to learn again. */
#define MAX_FILES 4096

struct known_file {
	int64_t id;
	struct walker walker; /* its kind is 0 if there is no runtime in it */
	bool is_program;      /* rather than a library */
	struct walker_key sizes;
	uint64_t code_offset; /* in the file */
};

struct known_process {
	int64_t pid;
	uint64_t start_stack; /* when it was last searched; exec changes it */
	bool searched;
};

struct finder {
	struct finder_hooks hooks;
	const struct capture *capture; /* this and the next may be NULL */
	struct programs *programs;
	struct processes *processes;
	GHashTable *files;
	GHashTable *targets;
	bool found_new;
};

static const char attachment_owner;

const struct found_runtime *found_runtime(const struct image *image, enum walker_kind kind)
{
	const struct found_runtime *found = image_attachment(image, &attachment_owner);

	return found && found->walker.kind == kind ? found : NULL;
}

struct finder *finder_create(const struct runtime_options *options, struct finder_hooks hooks)
{
	struct finder *finder = g_new(struct finder, 1);

	*finder = (struct finder){
		.hooks = hooks,
		.capture = options->capture,
		.programs = options->capture ? bpf_source_programs(options->capture) : NULL,
		.processes = options->processes,
		.files = keyed_table(g_free),
		.targets = keyed_table(g_free),
	};
	return finder;
}

void finder_destroy(struct finder *finder)
{
	g_hash_table_unref(finder->files);
	g_hash_table_unref(finder->targets);
	g_free(finder);
}

/* Works out the sizes as the kernel does at exec, and gives the address at which code starts. */
static uint64_t measure(Elf *elf, struct known_file *known)
{
	uint64_t start = UINT64_MAX, code_end = 0, data_end = 0;
	GElf_Phdr segment;
	GElf_Ehdr header;

	known->is_program = gelf_getehdr(elf, &header) && header.e_type == ET_EXEC;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		known->is_program |= segment.p_type == PT_INTERP;
		if (segment.p_type != PT_LOAD)
			continue;
		data_end = MAX(data_end, segment.p_vaddr + segment.p_filesz);
		if (!(segment.p_flags & PF_X))
			continue;
		code_end = MAX(code_end, segment.p_vaddr + segment.p_filesz);
		if (segment.p_vaddr < start) {
			start = segment.p_vaddr;
			known->code_offset = segment.p_offset;
		}
	}
	known->sizes =
		(struct walker_key){ .code_bytes = code_end - start, .data_end = data_end - start };
	return start;
}

static const struct known_file *study(struct finder *finder, struct mapped_file *file)
{
	struct known_file *known = keyed_find(finder->files, mapped_file_id(file));

	if (known)
		return known;
	if (g_hash_table_size(finder->files) >= MAX_FILES)
		g_hash_table_remove_all(finder->files);
	known = keyed_get(finder->files, mapped_file_id(file), sizeof(*known));
	g_autoptr(Elf) elf = elf_file_open(mapped_file_fd(file));

	if (!elf)
		return known;
	struct runtime_file asked = { .path = mapped_file_path(file),
				      .id = mapped_file_id(file),
				      .fd = mapped_file_fd(file),
				      .elf = elf,
				      .code_start = measure(elf, known) };

	if (!finder->hooks.find_walker(finder->hooks.context, &asked, &known->walker))
		known->walker.kind = 0;
	return known;
}

/* False if BPF knew it already. */
static bool tell_bpf(const struct finder *finder, const struct walker_key *key,
		     const struct walker *walker)
{
	int fd = programs_map_fd(finder->programs, "walkers");
	struct walker told;
	bool is_known = !bpf_map_lookup_elem(fd, key, &told);

	/* As bytes, which is how the map keeps them. */
	if (is_known && !memcmp((const char *)&told, (const char *)walker, sizeof(told)))
		return false;
	bool clashes = is_known && !key->pid;

	bpf_map_update_elem(fd, key, clashes ? &(struct walker){ .kind = WALKER_BY_PID } : walker,
			    BPF_ANY);
	return true;
}

static void search_mapping(struct finder *finder, struct image *image, struct mapping *mapping)
{
	struct mapped_file *file = mapping ? image_file(image, mapping) : NULL;

	if (!file || image_attachment(image, &attachment_owner))
		return;
	struct known_file known = *study(finder, file);

	if (!known.walker.kind ||
	    known.code_offset - mapping->file_offset >= mapping->end - mapping->start)
		return;
	struct found_runtime found = { .walker = known.walker, .file_id = mapped_file_id(file) };

	found.walker.code_start = mapping->start + known.code_offset - mapping->file_offset;
	image_attach(image, &attachment_owner, g_memdup2(&found, sizeof(found)), g_free);
	if (finder->capture)
		capture_set_walker(finder->capture, image->lineage.pids[0], &found.walker);
	if (!finder->programs)
		return;
	/* By its PID in any case, since a program with the same sizes may come later. */
	tell_bpf(finder, &(struct walker_key){ .pid = image->lineage.pids[0] }, &found.walker);
	finder->found_new |= !known.is_program || tell_bpf(finder, &known.sizes, &known.walker);
}

static bool is_wanted_library(const struct finder *finder, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && finder->hooks.wants_library(finder->hooks.context, slash + 1);
}

static void search_image(struct finder *finder, uint32_t pid, int64_t time_ns)
{
	struct image *image = processes_image(finder->processes, pid, time_ns);
	struct mapping *mapping;

	for (size_t i = 0; (mapping = image_mapping(image, i)); i++)
		if (mapping->path[0] == '/' &&
		    (!path_is_library(mapping->path) || is_wanted_library(finder, mapping->path)))
			search_mapping(finder, image, mapping);
}

void finder_search(struct finder *finder, uint32_t pid)
{
	search_image(finder, pid, now_ns());
}

static void see_sample(struct finder *finder, const struct sample_record *sample)
{
	if (!(sample->flags & SAMPLE_USER))
		return;
	struct known_process *process =
		keyed_get(finder->targets, sample->who.pid, sizeof(*process));

	if (!process->searched || process->start_stack != sample->start_stack)
		search_image(finder, sample->who.pid, (int64_t)sample->header.time_ns);
	process->searched = true;
	process->start_stack = sample->start_stack;
}

static void see_times(struct finder *finder, const struct times_record *times)
{
	if (times->reason == TIMES_FIRST)
		keyed_get(finder->targets, times->who.pid, sizeof(struct known_process));
	else if (times->reason == TIMES_LAST && times->who.tid == times->who.pid)
		keyed_remove(finder->targets, times->who.pid);
}

static void see_map(struct finder *finder, const struct map_record *map)
{
	int64_t time_ns = (int64_t)map->header.time_ns;

	if (!is_wanted_library(finder, map->path) || !keyed_find(finder->targets, map->pid))
		return;
	struct image *image = processes_image(finder->processes, map->pid, time_ns);

	search_mapping(finder, image, image_find(image, map->start, time_ns));
}

void finder_take(struct finder *finder, const struct batch *batch)
{
	const struct record_header *record = NULL;

	while ((record = record_after(batch->records, record))) {
		if (record->kind == RECORD_SAMPLE)
			see_sample(finder, (const void *)record);
		else if (record->kind == RECORD_TIMES)
			see_times(finder, (const void *)record);
	}
	while ((record = record_after(batch->sideband, record)))
		if (record->kind == RECORD_MAP)
			see_map(finder, (const void *)record);
	if (finder->found_new)
		programs_outdate_copied_stacks(finder->programs);
	finder->found_new = false;
}
