#include "symbols/plt.h"

#include "elf/elf_file.h"
#include "machine/arch.h"

static Elf_Scn *find_section(Elf *elf, uint64_t address, GElf_Shdr *header)
{
	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, header);) {
		if (!(header->sh_flags & SHF_EXECINSTR) ||
		    address - header->sh_addr >= header->sh_size)
			continue;
		const char *name = elf_file_section_name(elf, header);

		return g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0 ? at : NULL;
	}
	return NULL;
}

/* Stubs that never bind lazily are a bare jump, and not every linker declares their size. */
static size_t entry_bytes(Elf_Scn *section)
{
	Elf_Data *code = elf_file_data(section);
	size_t half = PLT_ENTRY_BYTES / 2;
	const uint8_t *bytes = code ? code->d_buf : NULL;

	return code && code->d_size >= half && bytes[0] == 0xff && bytes[1] == 0x25 &&
			       bytes[6] != 0x68
		       ? half
		       : PLT_ENTRY_BYTES;
}

bool plt_find(Elf *elf, uint64_t address, uint64_t *start)
{
	GElf_Shdr header;
	Elf_Scn *section = find_section(elf, address, &header);

	if (section)
		*start = address - (address - header.sh_addr) % entry_bytes(section);
	return section != NULL;
}

bool plt_header_rule(G_GNUC_UNUSED Elf *elf, G_GNUC_UNUSED uint64_t address,
		     G_GNUC_UNUSED struct rule *rule)
{
#ifdef REGISTER_LINK
	const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
	GElf_Shdr header = { 0 };
	Elf_Data *code = elf_file_data(find_section(elf, address, &header));
	uint64_t offset = address - header.sh_addr;

	if (!code || offset >= PLT_HEADER_BYTES || code->d_size < PLT_HEADER_BYTES ||
	    !memmem(code->d_buf, PLT_HEADER_BYTES, &push, sizeof(push)))
		return false;
	rule_set_frame(rule, RULE_CALL,
		       memmem(code->d_buf, offset, &push, sizeof(push)) ? PLT_PUSH_BYTES : 0);
	rule_add_link(rule);
	return true;
#else
	return false;
#endif
}

static const char *relocation_target(Elf *elf, const struct symbols *symbols, Elf_Scn *table,
				     const GElf_Rela *relocation)
{
	GElf_Sym entry;

	/* With no symbol it is an indirect function, and the addend is its resolver. */
	if (!GELF_R_SYM(relocation->r_info)) {
		const struct symbol *resolver = symbols_find(symbols, relocation->r_addend);

		return resolver ? symbols_name(symbols, resolver) : NULL;
	}
	Elf_Data *strings = symbol_strings(elf, table);

	if (!strings ||
	    !gelf_getsym(elf_file_data(table), (int)GELF_R_SYM(relocation->r_info), &entry) ||
	    entry.st_name >= strings->d_size)
		return NULL;
	return (const char *)strings->d_buf + entry.st_name;
}

const char *plt_target(Elf *elf, const struct symbols *symbols, uint64_t start)
{
	/* The second is megabytes in a large library, and seldom needed. */
	static const char *const lists[] = { ".rela.plt", ".rela.dyn" };
	GElf_Shdr header = { 0 };
	Elf_Scn *section = find_section(elf, start, &header);
	Elf_Data *code = elf_file_data(section);
	GElf_Rela relocation;

	if (!code || start - header.sh_addr >= code->d_size)
		return NULL;
	size_t offset = start - header.sh_addr;
	uint64_t slot = plt_slot((const uint8_t *)code->d_buf + offset,
				 MIN(entry_bytes(section), code->d_size - offset), start);

	/* The stub that calls the dynamic loader jumps through a slot with no relocation. */
	bool may_be_header = offset < PLT_HEADER_BYTES &&
			     strcmp(elf_file_section_name(elf, &header), ".plt") == 0;

	for (size_t i = 0; slot && i < G_N_ELEMENTS(lists) - may_be_header; i++) {
		Elf_Data *list = elf_file_data(elf_file_section(elf, lists[i], &header));

		for (int j = 0; list && gelf_getrela(list, j, &relocation); j++)
			if (relocation.r_offset == slot)
				return relocation_target(
					elf, symbols, elf_getscn(elf, header.sh_link), &relocation);
	}
	return NULL;
}
