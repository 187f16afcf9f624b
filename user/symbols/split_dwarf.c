/*
 * libdw would open and map whatever path the skeleton names, with our privilege and under our root.
 * So we open the file, and lend it the parts of the program's sections that it refers to.
 */
#include "symbols/split_dwarf.h"

#include <dwarf.h>
#include <fcntl.h>

#include "elf/budget.h"
#include "elf/made_elf.h"
#include "process/procfs.h"
#include "symbols/dwarf_file.h"

/* Of each, since the end of a unit's part is not known. */
#define MAX_LENT_BYTES MIB

struct split_files {
	int root_fd;
	char *path;
	GPtrArray *opened;
	size_t held_bytes;
};

struct split_files *split_files_create(int root_fd, const char *path)
{
	struct split_files *files = g_new(struct split_files, 1);

	*files = (struct split_files){
		.root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 0),
		.path = g_strdup(path),
		.opened = g_ptr_array_new_with_free_func((GDestroyNotify)dwarf_file_close),
	};
	return files;
}

void split_files_destroy(struct split_files *files)
{
	g_ptr_array_unref(files->opened);
	budget_give_back(&files->held_bytes);
	close_fd(&files->root_fd);
	g_free(files->path);
	g_free(files);
}

/* DWARF 4 has each under a name of GNU's. */
static Dwarf_Attribute *attribute(Dwarf_Die *die, unsigned name, unsigned older,
				  Dwarf_Attribute *value)
{
	return dwarf_attr(die, name, value) ?: dwarf_attr(die, older, value);
}

static void lend(GArray *lent, Dwarf_Die *skeleton, const char *name, const char *as,
		 Dwarf_Attribute *from)
{
	GElf_Shdr header;
	Elf *elf = dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu));
	Elf_Data *data = elf_file_data(elf_file_section(elf, name, &header));
	uint32_t at;

	if (!from || !data || dwarf_whatform(from) != DW_FORM_sec_offset)
		return;
	memcpy(&at, from->valp, sizeof(at));
	if (at < data->d_size)
		g_array_append_vals(
			lent,
			&(struct made_section){ .name = as,
						.data = (char *)data->d_buf + at,
						.bytes = MIN(data->d_size - at, MAX_LENT_BYTES) },
			1);
}

static Dwarf *open_in(struct split_files *files, Dwarf_Die *skeleton, const char *folder,
		      const char *name)
{
	g_autofree char *path = g_build_filename(name[0] == '/' ? "" : folder, name, NULL);
	auto_close int path_fd = open_in_root(files->root_fd, path);
	auto_close int fd = path_fd < 0 ? -1 : procfs_reopen(path_fd);
	g_autoptr(GArray) lent = array_of(struct made_section);
	Dwarf_Attribute value;

	if (fd < 0)
		return NULL;
	lend(lent, skeleton, ".debug_addr", ".debug_addr.dwo",
	     attribute(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &value));
	lend(lent, skeleton, ".debug_ranges", ".debug_ranges.dwo",
	     dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &value));
	return dwarf_file_open(fd, path, false, lent, &files->held_bytes);
}

static uint64_t id_of(Dwarf_Die *unit)
{
	uint64_t id = 0;

	dwarf_cu_info(unit->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

/* One from another build has another id. */
static bool find_unit(Dwarf *dwarf, uint64_t id, Dwarf_Die *unit)
{
	uint8_t type;

	for (Dwarf_CU *at = NULL;
	     dwarf && !dwarf_get_units(dwarf, at, &at, NULL, &type, unit, NULL);)
		if (type == DW_UT_split_compile && id_of(unit) == id)
			return true;
	return false;
}

bool split_files_find(struct split_files *files, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
	Dwarf_Attribute value;
	const char *name =
		dwarf_formstring(attribute(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &value));
	const char *built_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &value));
	g_autofree char *beside = g_path_get_dirname(files->path);
	g_autofree char *base = g_path_get_basename(name ?: "");

	for (int i = 0; name && i < 2; i++) {
		Dwarf *dwarf = open_in(files, skeleton, i ? beside : built_in ?: "", i ? base : name);

		if (find_unit(dwarf, id_of(skeleton), unit)) {
			g_ptr_array_add(files->opened, dwarf);
			return true;
		}
		dwarf_file_close(dwarf);
	}
	warn_once("the .dwo files of %s are missing or of another build, so its inlined calls are "
		  "not shown; put them beside it",
		  files->path);
	return false;
}
