#include "runtimes/python/finder.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/text.h"
#include "runtimes/python/binary.h"
#include "sources/sideband.h"

/* What is known of files is cheap to learn again. */
#define MAX_FILES 4096

struct known_file {
	int64_t id;
	bool is_python;
	struct python_binary binary;
};

struct known_process {
	int64_t pid;
	uint64_t start_stack; /* when it was last searched; exec changes it */
};

struct python_finder {
	struct programs *programs;
	struct processes *processes;
	struct python_codes *codes;
	GHashTable *files;
	GHashTable *targets;
	bool lines;
	bool found_new;
};

struct python_finder *python_finder_create(struct programs *programs, struct processes *processes,
					   struct python_codes *codes, bool lines)
{
	struct python_finder *finder = g_new(struct python_finder, 1);

	*finder = (struct python_finder){
		programs, processes, codes, keyed_table(g_free), keyed_table(g_free), lines, false
	};
	return finder;
}

void python_finder_destroy(struct python_finder *finder)
{
	g_hash_table_unref(finder->files);
	g_hash_table_unref(finder->targets);
	g_free(finder);
}

static const struct python_binary *binary_of(struct python_finder *finder, struct mapped_file *file)
{
	struct known_file *known = keyed_find(finder->files, mapped_file_id(file));

	if (!known) {
		if (g_hash_table_size(finder->files) >= MAX_FILES)
			g_hash_table_remove_all(finder->files);
		known = keyed_get(finder->files, mapped_file_id(file), sizeof(*known));
		known->is_python = python_binary_read(file, &known->binary);
		if (known->is_python)
			python_codes_add_interpreter(finder->codes, mapped_file_path(file));
	}
	return known->is_python ? &known->binary : NULL;
}

/* Has BPF walk the frames of an interpreter. False if it already did. */
static bool tell_bpf(const struct python_finder *finder, const struct python_key *key,
		     const struct python_interpreter *interpreter)
{
	int fd = programs_map_fd(finder->programs, "python_interpreters");
	struct python_interpreter known;

	if (!bpf_map_lookup_elem(fd, key, &known) && !memcmp(&known, interpreter, sizeof(known)))
		return false;
	return !bpf_map_update_elem(fd, key, interpreter, BPF_ANY);
}

static void search_mapping(struct python_finder *finder, uint32_t pid, struct image *image,
			   struct mapping *mapping)
{
	struct mapped_file *file = mapping ? image_file(image, mapping) : NULL;
	const struct python_binary *binary = file ? binary_of(finder, file) : NULL;

	if (!binary || binary->code_offset - mapping->file_offset >= mapping->end - mapping->start)
		return;
	struct python_interpreter interpreter = binary->interpreter;
	struct python_key key = binary->key;

	interpreter.lines = finder->lines;
	if (!binary->is_program) {
		uint64_t code_start = mapping->start + binary->code_offset - mapping->file_offset;

		key = (struct python_key){ .pid = pid };
		interpreter.runtime += code_start;
		interpreter.code_type += code_start;
	}
	finder->found_new |= tell_bpf(finder, &key, &interpreter);
}

/* A program of any name may have an interpreter built in. Of libraries we open only libpython. */
static void search_image(struct python_finder *finder, uint32_t pid, int64_t time_ns)
{
	struct image *image = processes_image(finder->processes, pid, time_ns);
	struct mapping *mapping;

	for (size_t i = 0; (mapping = image_mapping(image, i)); i++)
		if (mapping->path[0] == '/' &&
		    (!path_is_library(mapping->path) || python_is_named(mapping->path)))
			search_mapping(finder, pid, image, mapping);
}

void python_finder_search(struct python_finder *finder, uint32_t pid)
{
	search_image(finder, pid, now_ns());
}

static void see_sample(struct python_finder *finder, const struct sample_record *sample)
{
	if (!(sample->flags & SAMPLE_USER))
		return;
	struct known_process *process =
		keyed_get(finder->targets, sample->who.pid, sizeof(*process));

	if (process->start_stack != sample->start_stack)
		search_image(finder, sample->who.pid, (int64_t)sample->header.time_ns);
	process->start_stack = sample->start_stack;
}

static void see_times(struct python_finder *finder, const struct times_record *times)
{
	if (times->reason == TIMES_FIRST)
		keyed_get(finder->targets, times->who.pid, sizeof(struct known_process));
	else if (times->reason == TIMES_LAST && times->who.tid == times->who.pid)
		keyed_remove(finder->targets, times->who.pid);
}

static void see_map(struct python_finder *finder, const struct map_record *map)
{
	int64_t time_ns = (int64_t)map->header.time_ns;

	if (!python_is_named(map->path) || !keyed_find(finder->targets, map->pid))
		return;
	struct image *image = processes_image(finder->processes, map->pid, time_ns);

	search_mapping(finder, map->pid, image, image_find(image, map->start, time_ns));
}

void python_finder_take(struct python_finder *finder, const struct batch *batch)
{
	const struct record_header *record = NULL;

	finder->programs->controls->python_generation = python_codes_age(finder->codes);
	while ((record = record_after(batch->records, record))) {
		if (record->kind == RECORD_SAMPLE)
			see_sample(finder, (const void *)record);
		else if (record->kind == RECORD_TIMES)
			see_times(finder, (const void *)record);
		else if (record->kind == RECORD_PYTHON_CODE)
			python_codes_add(finder->codes, (const void *)record);
	}
	while ((record = record_after(batch->sideband, record)))
		if (record->kind == RECORD_MAP)
			see_map(finder, (const void *)record);
	if (finder->found_new)
		programs_outdate_copied_stacks(finder->programs);
	finder->found_new = false;
}
