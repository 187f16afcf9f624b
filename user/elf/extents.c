#include "elf/extents.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "elf/elf_file.h"

/* 0 for the encodings of variable size, which no linker gives to code addresses. */
static size_t encoded_bytes(uint8_t encoding, size_t pointer_bytes)
{
	switch (encoding & 7) {
	case DW_EH_PE_absptr:
		return pointer_bytes;
	case DW_EH_PE_udata4:
		return 4;
	case DW_EH_PE_udata8:
		return 8;
	default:
		return 0;
	}
}

static uint8_t address_encoding(const Dwarf_CIE *cie, size_t pointer_bytes)
{
	size_t at = 0;

	if (cie->augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
	     letter++) {
		if (*letter == 'R')
			return cie->augmentation_data[at];
		if (*letter == 'P')
			at += encoded_bytes(cie->augmentation_data[at], pointer_bytes);
		at += *letter == 'P' || *letter == 'L';
	}
	return DW_EH_PE_absptr;
}

static void add_extent(GArray *extents, const Dwarf_FDE *fde, uint8_t encoding, size_t field_bytes,
		       uint64_t field_address)
{
	struct code_extent extent = { 0 };

	if (!field_bytes || fde->end - fde->start < (ptrdiff_t)(2 * field_bytes))
		return;
	memcpy(&extent.start, fde->start, field_bytes);
	memcpy(&extent.size_bytes, fde->start + field_bytes, field_bytes);
	if (field_bytes == 4 && (encoding & DW_EH_PE_signed))
		extent.start = (int64_t)(int32_t)extent.start;
	if (encoding & DW_EH_PE_pcrel)
		extent.start += field_address;
	if (extent.size_bytes)
		g_array_append_val(extents, extent);
}

static void read_section(Elf *elf, bool is_eh_frame, GArray *extents)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(
		elf_file_section(elf, is_eh_frame ? ".eh_frame" : ".debug_frame", &header));
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	size_t pointer_bytes = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
	Dwarf_Off cie_offset = (Dwarf_Off)-1, next, unused;
	Dwarf_CFI_Entry entry, cie;
	uint8_t encoding = DW_EH_PE_absptr;

	for (Dwarf_Off at = 0;
	     data && dwarf_next_cfi(ident, data, is_eh_frame, at, &next, &entry) == 0; at = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_offset) {
			cie_offset = entry.fde.CIE_pointer;
			if (cie_offset >= data->d_size ||
			    dwarf_next_cfi(ident, data, is_eh_frame, cie_offset, &unused, &cie) ||
			    !dwarf_cfi_cie_p(&cie))
				return;
			encoding = address_encoding(&cie.cie, pointer_bytes);
		}
		add_extent(extents, &entry.fde, encoding, encoded_bytes(encoding, pointer_bytes),
			   header.sh_addr + (entry.fde.start - (const uint8_t *)data->d_buf));
	}
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct code_extent *)a)->start,
		       ((const struct code_extent *)b)->start);
}

GArray *extents_read(Elf *elf, bool with_debug_frame)
{
	GArray *extents = array_of(struct code_extent);

	read_section(elf, true, extents);
	if (with_debug_frame)
		read_section(elf, false, extents);
	g_array_sort(extents, compare_starts);
	return extents;
}

static int compare_to_extent(const void *address, const void *element)
{
	const struct code_extent *extent = element;
	uint64_t at = *(const uint64_t *)address;

	return at < extent->start ? -1 : at - extent->start >= extent->size_bytes;
}

const struct code_extent *extents_find(GArray *extents, uint64_t address)
{
	return extents->len ? bsearch(&address, extents->data, extents->len,
				      sizeof(struct code_extent), compare_to_extent)
			    : NULL;
}
