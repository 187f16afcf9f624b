#include "elf/made_elf.h"

#include <string.h>

#include "machine/arch.h"

static void add_section(GByteArray *image, GString *names, size_t index,
			const struct made_section *section, uint32_t type)
{
	static const uint8_t padding[WORD_BYTES];
	Elf64_Shdr header = { .sh_name = names->len, .sh_type = type, .sh_addr = section->address };

	g_string_append_len(names, section->name, (gssize)strlen(section->name) + 1);
	g_byte_array_append(image, padding, -image->len % WORD_BYTES);
	header.sh_offset = image->len;
	header.sh_size = type == SHT_STRTAB ? names->len : section->bytes;
	g_byte_array_append(image, type == SHT_STRTAB ? names->str : section->data, header.sh_size);
	memcpy(image->data + sizeof(Elf64_Ehdr) + index * sizeof(header), &header, sizeof(header));
}

static GHashTable *images; /* of each made file */

Elf *made_elf(const struct made_section *sections, size_t count)
{
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = ARCH_MACHINE,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = count + 2,
		.e_shstrndx = count + 1,
	};
	size_t bytes = sizeof(header) + header.e_shnum * sizeof(Elf64_Shdr);
	GByteArray *image = g_byte_array_new_take(g_malloc0(bytes), bytes);
	g_autoptr(GString) names = g_string_new_len("", 1);

	memcpy(image->data, &header, sizeof(header));
	for (size_t i = 0; i < count; i++)
		add_section(image, names, i + 1, &sections[i], SHT_PROGBITS);
	add_section(image, names, count + 1, &(struct made_section){ .name = ".shstrtab" },
		    SHT_STRTAB);
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)image->data, image->len);

	images = images
			 ?: g_hash_table_new_full(NULL, NULL, NULL,
						  (GDestroyNotify)g_byte_array_unref);
	g_hash_table_insert(images, elf, image);
	return elf;
}

void made_elf_end(Elf *elf)
{
	elf_end(elf);
	if (images)
		g_hash_table_remove(images, elf);
}
