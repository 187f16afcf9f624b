#include "symbols/debug_info.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>

#include "elf/budget.h"
#include "process/image.h"
#include "symbols/debug_file.h"
#include "symbols/die_name.h"
#include "symbols/dwarf_file.h"

struct debug_info {
	bool with_lines;
	struct debug_file *separate; /* any of these five may be NULL */
	struct debug_file *unpacked;
	Dwarf *dwarf;
	Dwarf *shared;
	struct scopes *scopes;
	size_t held_bytes;

	GHashTable *names;  /* by the address of the function's declaration */
	GHashTable *frames; /* a set */
	GStringChunk *strings;
	GPtrArray *result;
};

/* A frame's strings are interned, so their addresses tell them apart. */
static guint frame_hash(const void *key)
{
	const struct frame *frame = key;

	return g_direct_hash(frame->name) * 31 + frame->line;
}

static gboolean frame_equal(const void *first, const void *second)
{
	const struct frame *a = first, *b = second;

	return a->name == b->name && a->source == b->source && a->line == b->line;
}

/* A process that has ended has no root, but its parent most likely had the same. */
static int open_root(const struct image *image)
{
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < MAX_LINEAGE && image->lineage.pids[i]; i++) {
		g_autofree char *path = g_strdup_printf("/proc/%u/root", image->lineage.pids[i]);

		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	}
	return fd;
}

static void read_dwarf(struct debug_info *info, Elf *elf, int fd, const char *path, int root_fd)
{
	GElf_Shdr header;

	if (elf_file_section(elf, ".gnu_debugaltlink", &header)) {
		struct debug_file *shared = debug_file_find_shared(elf, path, root_fd);

		/* Without it some inlined calls would have names and others not. */
		if (!shared)
			return;
		/* One that holds only strings does not count as DWARF, and stays NULL. */
		info->shared = dwarf_file_open(shared->fd, path, false, NULL, &info->held_bytes);
		debug_file_destroy(shared);
	}
	info->dwarf = dwarf_file_open(fd, path, info->with_lines, NULL, &info->held_bytes);
	if (info->dwarf && info->shared)
		dwarf_setalt(info->dwarf, info->shared);
	info->scopes = info->dwarf ? scopes_create(info->dwarf, root_fd, path) : NULL;
}

/*
 * Every stack passes through libc, whose packaged DWARF would cost more to inflate than all else
 * in a short run. Waiting until a file proves hot would give one address two stacks.
 */
static bool is_worth_reading(const struct debug_file *file, bool with_lines)
{
	return dwarf_file_is_present(file->elf) &&
	       (with_lines || !file->is_packaged || !dwarf_file_is_compressed(file->elf));
}

struct debug_info *debug_info_create(struct mapped_file *file, Elf *elf, const struct image *image,
				     bool with_lines)
{
	struct debug_info *info = g_new0(struct debug_info, 1);
	const char *path = mapped_file_path(file);
	auto_close int root_fd = open_root(image);
	bool has_dwarf = dwarf_file_is_present(elf);

	info->with_lines = with_lines;
	info->names = g_hash_table_new(NULL, NULL);
	info->frames = g_hash_table_new_full(frame_hash, frame_equal, g_free, NULL);
	info->strings = g_string_chunk_new(4 * KIB);
	info->result = g_ptr_array_new();
	if (!has_dwarf || !symbols_are_complete(elf))
		info->separate = debug_file_find(elf, path, root_fd);
	if (!info->separate || !symbols_are_complete(info->separate->elf))
		info->unpacked = debug_file_unpack(elf);
	if (has_dwarf)
		read_dwarf(info, elf, mapped_file_fd(file), path, root_fd);
	else if (info->separate && is_worth_reading(info->separate, with_lines))
		read_dwarf(info, info->separate->elf, info->separate->fd,
			   info->separate->path ?: path, root_fd);
	return info;
}

void debug_info_destroy(struct debug_info *info)
{
	g_clear_pointer(&info->scopes, scopes_destroy);
	dwarf_file_close(info->dwarf);
	dwarf_file_close(info->shared);
	g_clear_pointer(&info->separate, debug_file_destroy);
	g_clear_pointer(&info->unpacked, debug_file_destroy);
	g_hash_table_destroy(info->names);
	g_hash_table_destroy(info->frames);
	g_string_chunk_free(info->strings);
	g_ptr_array_unref(info->result);
	budget_give_back(&info->held_bytes);
	g_free(info);
}

Elf *debug_info_symbol_file(const struct debug_info *info)
{
	const struct debug_file *file = info->unpacked ?: info->separate;

	return file ? file->elf : NULL;
}

/* Or NULL. */
static const char *callee_name(struct debug_info *info, Dwarf_Die *call)
{
	Dwarf_Die declaration = *call;
	void *known;

	die_find_declaration(&declaration);
	if (!g_hash_table_lookup_extended(info->names, declaration.addr, NULL, &known)) {
		g_autofree char *name = die_name(call);

		known = name ? g_string_chunk_insert_const(info->strings, name) : NULL;
		g_hash_table_insert(info->names, declaration.addr, known);
	}
	return known;
}

/* Line 0 marks code that the compiler made up. */
static void set_place(struct debug_info *info, struct frame *frame, Dwarf_Die *unit,
		      const char *source, int line)
{
	Dwarf_Attribute value;

	frame->source = NULL;
	frame->line = 0;
	if (!source || line <= 0 || strnlen(source, PATH_MAX) == PATH_MAX)
		return;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &value));
	bool is_relative = source[0] != '/' && folder && folder[0] == '/' &&
			   strnlen(folder, PATH_MAX) < PATH_MAX;
	g_autofree char *path = g_build_filename(is_relative ? folder : "", source, NULL);

	frame->source = g_string_chunk_insert_const(info->strings, path);
	frame->line = line;
}

static void place_at_address(struct debug_info *info, struct frame *frame, Dwarf_Die *unit,
			     uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (row && dwarf_lineno(row, &line) == 0)
		set_place(info, frame, unit, dwarf_linesrc(row, NULL, NULL), line);
}

static void place_at_call(struct debug_info *info, struct frame *frame, Dwarf_Die *unit,
			  Dwarf_Die *call)
{
	Dwarf_Attribute value;
	Dwarf_Word file, line = 0;
	Dwarf_Files *files;
	bool is_known = dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &value), &file) == 0 &&
			dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &value), &line) == 0 &&
			dwarf_getsrcfiles(unit, &files, NULL) == 0;

	set_place(info, frame, unit, is_known ? dwarf_filesrc(files, file, NULL, NULL) : NULL,
		  (int)line);
}

static struct frame *intern(struct debug_info *info, const struct frame *frame)
{
	struct frame *kept = g_hash_table_lookup(info->frames, frame);

	if (!kept) {
		kept = g_memdup2(frame, sizeof(*frame));
		g_hash_table_add(info->frames, kept);
	}
	return kept;
}

const GPtrArray *debug_info_frames(struct debug_info *info, uint64_t address,
				   struct frame *function)
{
	struct frame frame = { .kind = FRAME_INLINED, .module = function->module };
	struct nest nest;

	g_ptr_array_set_size(info->result, 0);
	if (!info->scopes || !scopes_find(info->scopes, address, &nest)) {
		g_ptr_array_add(info->result, function);
		return info->result;
	}
	if (info->with_lines)
		place_at_address(info, &frame, &nest.unit, address);
	for (size_t i = 0; i < nest.count; i++) {
		frame.name = callee_name(info, &nest.calls[i]);
		if (frame.name)
			g_ptr_array_add(info->result, intern(info, &frame));
		if (info->with_lines)
			place_at_call(info, &frame, &nest.unit, &nest.calls[i]);
	}
	frame.kind = function->kind;
	frame.name = function->name;
	g_ptr_array_add(info->result, frame.line ? intern(info, &frame) : function);
	return info->result;
}
