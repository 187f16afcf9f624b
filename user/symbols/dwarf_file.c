#include "symbols/dwarf_file.h"

#include <string.h>
#include <unistd.h>

#include "elf/budget.h"

/* Some three seconds of inflating, and all of it stays in memory. */
#define MAX_DWARF_BYTES (512 * MIB)

/* The old way to compress: these sections begin with "ZLIB" and a big-endian size. */
#define OLD_PREFIX ".zdebug_"
#define OLD_SIZE_AT 4

bool dwarf_file_is_present(Elf *elf)
{
	GElf_Shdr header;

	return elf_file_section(elf, ".debug_info", &header) || dwarf_file_is_compressed(elf);
}

bool dwarf_file_is_compressed(Elf *elf)
{
	GElf_Shdr header;

	if (elf_file_section(elf, ".debug_info", &header))
		return header.sh_flags & SHF_COMPRESSED;
	return elf_file_section(elf, OLD_PREFIX "info", &header) != NULL;
}

static bool is_needed(const char *name, bool with_lines)
{
	static const char *const kinds[] = { "info",	    "abbrev",	"str",
					     "str_offsets", "addr",	"ranges",
					     "rnglists",    "line_str", NULL };

	if (!g_str_has_prefix(name, ".debug_") && !g_str_has_prefix(name, OLD_PREFIX))
		return false;
	const char *kind = strchr(name, '_') + 1;

	return g_strv_contains(kinds, kind) || (with_lines && strcmp(kind, "line") == 0);
}

/* From the file itself, since libelf reads a whole section to give its first bytes. */
static uint64_t inflated_bytes(int fd, const GElf_Shdr *header, const char *name, bool is_wide)
{
	off_t at = (off_t)header->sh_offset;
	union {
		Elf32_Chdr narrow;
		Elf64_Chdr wide;
		uint64_t old;
	} packed;

	if (g_str_has_prefix(name, OLD_PREFIX))
		return !(header->sh_flags & SHF_COMPRESSED) &&
				       pread(fd, &packed, sizeof(packed), at + OLD_SIZE_AT) ==
					       sizeof(packed)
			       ? GUINT64_FROM_BE(packed.old)
			       : UINT64_MAX;
	if (!(header->sh_flags & SHF_COMPRESSED))
		return header->sh_size;
	if (pread(fd, &packed, sizeof(packed), at) != sizeof(packed))
		return UINT64_MAX;
	return is_wide ? packed.wide.ch_size : packed.narrow.ch_size;
}

/*
 * libdw loads every section that it knows, and opens and maps whatever `.gnu_debugaltlink` names.
 * So the others are marked empty, in our copy of their headers. Gives the size of what is left.
 */
static size_t hide_sections(Elf *elf, int fd, bool with_lines)
{
	size_t total_bytes = 0, names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (is_needed(name, with_lines)) {
			uint64_t bytes =
				inflated_bytes(fd, &header, name, gelf_getclass(elf) == ELFCLASS64);

			total_bytes += MIN(MAX(bytes, header.sh_size), MAX_DWARF_BYTES);
		} else if (elf_ndxscn(at) != names || strstr(name, "debug")) {
			header.sh_type = SHT_NOBITS;
			if (!gelf_update_shdr(at, &header))
				return MAX_DWARF_BYTES;
		}
	}
	return total_bytes;
}

Dwarf *dwarf_file_open(int fd, const char *path, bool with_lines, size_t *held_bytes)
{
	g_autoptr(Elf) elf = elf_file_open(fd);

	if (!elf || elf_getident(elf, NULL)[EI_DATA] != ELFDATA2LSB)
		return NULL;
	size_t bytes = hide_sections(elf, fd, with_lines);

	if (bytes >= MAX_DWARF_BYTES) {
		warn_once(
			"%s has too much DWARF to give inlined frames and lines; build it with -g1",
			path);
		return NULL;
	}
	Dwarf *dwarf =
		budget_take(held_bytes, bytes) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

	if (dwarf)
		elf = NULL;
	return dwarf;
}

void dwarf_file_close(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	elf_end(elf);
}
