#include "elf/budget.h"

/* About what libelf keeps for a section that is never read. */
#define SECTION_HEADER_BYTES 256

static size_t taken_bytes;

bool budget_take(size_t *held_bytes, size_t bytes)
{
	if (bytes > BUDGET_BYTES - taken_bytes) {
		warn_once("the target's symbols and debug data exceed %zu MiB, so further code is "
			  "left unnamed; narrow the target",
			  BUDGET_BYTES / MIB);
		return false;
	}
	taken_bytes += bytes;
	*held_bytes += bytes;
	return true;
}

void budget_give_back(size_t *held_bytes)
{
	taken_bytes -= *held_bytes;
	*held_bytes = 0;
}

/* Code and data do not count, since we never read them: a GPU library has gigabytes. */
static bool may_be_read(Elf *elf, const GElf_Shdr *header)
{
	static const char *const prefixes[] = { ".plt",		  ".iplt",	".rela.plt",
						".rela.dyn",	  ".gopclntab", ".data.rel.ro",
						".gnu_debugdata", ".eh_frame" };
	const char *name = elf_file_section_name(elf, header);

	if (header->sh_type == SHT_NOBITS || header->sh_size > MAX_SECTION_BYTES)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM ||
	       header->sh_type == SHT_STRTAB || header->sh_type == SHT_NOTE;
}

Elf *budget_open_elf(size_t *held_bytes, int fd)
{
	g_autoptr(Elf) elf = elf_file_open(fd);
	size_t bytes = 0;
	GElf_Shdr header;

	if (!elf)
		return NULL;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		bytes += SECTION_HEADER_BYTES + (may_be_read(elf, &header) ? header.sh_size : 0);
	return budget_take(held_bytes, bytes) ? g_steal_pointer(&elf) : NULL;
}
