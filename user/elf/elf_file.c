#include "elf/elf_file.h"

#include "machine/arch.h"

#include <string.h>
#include <unistd.h>

/* Notes and section names are read from every candidate file, wanted or not. */
#define MAX_INDEX_BYTES (32 * MIB)

/* Extended numbering lets a header claim billions of entries, and libelf allocates for each. */
static bool has_plain_counts(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

static bool has_small_index(Elf *elf)
{
	size_t names = 0, total_bytes = 0;
	GElf_Shdr section;
	GElf_Phdr segment;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &section);) {
		if (elf_ndxscn(at) == names && (section.sh_flags & SHF_COMPRESSED))
			return false;
		if (section.sh_type == SHT_NOTE || elf_ndxscn(at) == names)
			total_bytes += MIN(section.sh_size, MAX_INDEX_BYTES);
	}
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			total_bytes += MIN(segment.p_filesz, MAX_INDEX_BYTES);
	return total_bytes < MAX_INDEX_BYTES;
}

Elf *elf_file_open(int fd)
{
	elf_version(EV_CURRENT);
	g_autoptr(Elf) elf = has_plain_counts(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

	if (!elf || elf_kind(elf) != ELF_K_ELF || !has_small_index(elf))
		return NULL;
	return g_steal_pointer(&elf);
}

Elf *elf_file_in_memory(char *bytes, size_t size_bytes)
{
	Elf64_Ehdr header;

	if (size_bytes < sizeof(header))
		return NULL;
	memcpy(&header, bytes, sizeof(header));
	elf_version(EV_CURRENT);
	return header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_shnum && header.e_phnum != PN_XNUM
		       ? elf_memory(bytes, size_bytes)
		       : NULL;
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return "";
	return elf_strptr(elf, names, header->sh_name) ?: "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, header);)
		if (header->sh_type != SHT_NOBITS &&
		    strcmp(elf_file_section_name(elf, header), name) == 0)
			return at;
	return NULL;
}

Elf_Data *elf_file_data(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!section || !gelf_getshdr(section, &header) || header.sh_size > MAX_SECTION_BYTES)
		return NULL;
	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf ? data : NULL;
}

Elf_Data *symbol_strings(Elf *elf, Elf_Scn *table)
{
	GElf_Shdr header;

	if (!gelf_getshdr(table, &header) ||
	    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return NULL;
	Elf_Scn *strings = elf_getscn(elf, header.sh_link);
	Elf_Data *data = gelf_getshdr(strings, &header) && header.sh_type == SHT_STRTAB
				 ? elf_file_data(strings)
				 : NULL;

	return data && data->d_size && !((char *)data->d_buf)[data->d_size - 1] ? data : NULL;
}

bool elf_file_is_native(Elf *elf)
{
	GElf_Ehdr header;

	return elf && gelf_getehdr(elf, &header) && header.e_machine == ARCH_MACHINE &&
	       header.e_ident[EI_CLASS] == ELFCLASS64;
}

bool elf_file_address(Elf *elf, uint64_t file_offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD &&
		    file_offset - segment.p_offset < segment.p_filesz) {
			*address = file_offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

void elf_file_symbols(Elf *elf, uint32_t type, visit_symbol *visit, void *context)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header) &&
	       header.sh_type != type)
		continue;
	Elf_Data *table = elf_file_data(section);
	Elf_Data *strings = table ? symbol_strings(elf, section) : NULL;

	for (int i = 0; strings && gelf_getsym(table, i, &symbol); i++)
		if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < strings->d_size)
			visit(context, (char *)strings->d_buf + symbol.st_name, symbol.st_value);
}

struct wanted_symbols {
	const char *const *names;
	uint64_t *addresses;
};

static void note_if_wanted(void *context, const char *name, uint64_t address)
{
	const struct wanted_symbols *wanted = context;

	for (size_t i = 0; wanted->names[i]; i++)
		if (strcmp(name, wanted->names[i]) == 0)
			wanted->addresses[i] = address;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through the struct */
void elf_file_find(Elf *elf, uint32_t type, const char *const *names, uint64_t *addresses)
{
	struct wanted_symbols wanted = { .names = names, .addresses = addresses };

	elf_file_symbols(elf, type, note_if_wanted, &wanted);
}

bool elf_file_read(Elf *elf, int fd, uint64_t address, void *to, size_t bytes)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
		    pread(fd, to, bytes, (off_t)(address - segment.p_vaddr + segment.p_offset)) ==
			    (ssize_t)bytes)
			return true;
	memset(to, 0, bytes);
	return false;
}
