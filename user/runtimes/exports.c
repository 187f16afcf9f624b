#include "runtimes/exports.h"

#include "elf/elf_file.h"

void find_exports(struct image *image, struct mapping *mapping, uint32_t table,
		  const char *const *names, uint64_t *addresses)
{
	struct mapped_file *file = image_file(image, mapping);
	g_autoptr(Elf) elf = file ? elf_file_open(mapped_file_fd(file)) : NULL;
	/* A mapping begins at a page, which may be before its segment does. */
	uint64_t middle = (mapping->end - mapping->start) / 2, address;

	for (size_t i = 0; names[i]; i++)
		addresses[i] = 0;
	if (!elf_file_is_native(elf) ||
	    !elf_file_address(elf, mapping->file_offset + middle, &address))
		return;
	elf_file_find(elf, table, names, addresses);
	for (size_t i = 0; names[i]; i++)
		addresses[i] += addresses[i] ? mapping->start + middle - address : 0;
}
