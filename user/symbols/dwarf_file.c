#include "symbols/dwarf_file.h"

#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "elf/budget.h"
#include "elf/made_elf.h"

/* Some three seconds of inflating, and all of it stays in memory. */
#define MAX_DWARF_BYTES (512 * MIB)

/* The old way to compress: these sections begin with "ZLIB" and a big-endian size. */
#define OLD_PREFIX ".zdebug_"
#define OLD_SIZE_AT 4

#define COMPRESSED_BY_ZSTD 2
#define SPLIT_SUFFIX ".dwo"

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
	const char *rest = strchr(name, '_') + 1;
	g_autofree char *kind = g_strndup(
		rest,
		strlen(rest) - (g_str_has_suffix(rest, SPLIT_SUFFIX) ? strlen(SPLIT_SUFFIX) : 0));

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

static bool is_zstd(Elf_Scn *section)
{
	GElf_Chdr packed;

	return gelf_getchdr(section, &packed) && packed.ch_type == COMPRESSED_BY_ZSTD;
}

/* `owned` takes what must be freed. The size has been checked. */
static struct made_section inflate(Elf *elf, Elf_Scn *section, GElf_Shdr *header, GPtrArray *owned)
{
	struct made_section made = { .name = elf_file_section_name(elf, header) };
	GElf_Chdr packed;
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);

	if (header->sh_flags & SHF_COMPRESSED && !is_zstd(section))
		elf_compress(section, 0, 0);
	Elf_Data *data = elf_file_data(section);

	if (data && is_zstd(section) && gelf_getchdr(section, &packed)) {
		void *plain = g_malloc(packed.ch_size);
		size_t bytes = ZSTD_decompress(plain, packed.ch_size, (char *)data->d_buf + skipped,
					       data->d_size - skipped);

		g_ptr_array_add(owned, plain);
		made.data = plain;
		made.bytes = ZSTD_isError(bytes) ? 0 : bytes;
	} else if (data) {
		made.data = data->d_buf;
		made.bytes = data->d_size;
	}
	return made;
}

/* The sections that are left, inflated, in a file of their own with those that are lent. */
static Elf *remake(Elf *elf, const GArray *lent)
{
	g_autoptr(GArray) sections = array_of(struct made_section);
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
	GElf_Shdr header;

	for (Elf_Scn *at = NULL;
	     (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header) && sections->len < UINT8_MAX;)
		if (header.sh_type == SHT_PROGBITS) {
			struct made_section section = inflate(elf, at, &header, owned);

			g_array_append_val(sections, section);
		}
	if (lent)
		g_array_append_vals(sections, lent->data, lent->len);
	return made_elf((const void *)sections->data, sections->len);
}

/* libdw learnt to inflate that only after the version that Debian 12 has. */
static bool has_zstd(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_COMPRESSED &&
		    is_zstd(at))
			return true;
	return false;
}

Dwarf *dwarf_file_open(int fd, const char *path, bool with_lines, const GArray *lent,
		       size_t *held_bytes)
{
	g_autoptr(Elf) file = elf_file_open(fd);

	if (!file || elf_getident(file, NULL)[EI_DATA] != ELFDATA2LSB)
		return NULL;
	size_t bytes = hide_sections(file, fd, with_lines);

	if (bytes >= MAX_DWARF_BYTES) {
		warn_once(
			"%s has too much DWARF to give inlined frames and lines; build it with -g1",
			path);
		return NULL;
	}
	for (guint i = 0; lent && i < lent->len; i++)
		bytes += g_array_index(lent, struct made_section, i).bytes;
	if (!budget_take(held_bytes, bytes))
		return NULL;
	Elf *elf = lent || has_zstd(file) ? remake(file, lent) : g_steal_pointer(&file);
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	if (!dwarf)
		made_elf_end(elf);
	return dwarf;
}

void dwarf_file_close(Dwarf *dwarf)
{
	Elf *elf = dwarf_getelf(dwarf);

	dwarf_end(dwarf);
	made_elf_end(elf);
}
