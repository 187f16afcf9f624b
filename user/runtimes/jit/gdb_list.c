#include "runtimes/jit/gdb_list.h"

#include <string.h>

#include "elf/elf_file.h"

#define FIRST_ENTRY_AT 16
#define MAX_NEW_ENTRIES (64 * KIB)
#define MAX_OBJECT_BYTES (64 * MIB)

/* Of one process in all, since a list that is made anew is read anew. */
#define MAX_READ_BYTES (2048 * MIB)

/* The object's own copy is not relocated, but its header says where the loaded one is. */
static struct jit_tables *add_tables(Elf *elf, struct memory *memory, struct compiled *compiled)
{
	GElf_Shdr header;

	if (!elf_file_section(elf, ".eh_frame", &header) || header.sh_size > MAX_JIT_TABLE_BYTES)
		return NULL;
	g_autofree void *data = memory_copy(memory, header.sh_addr, header.sh_size);

	return compiled_add_tables(compiled, header.sh_addr, data, header.sh_size);
}

static void add_functions(Elf *elf, struct jit_tables *tables, struct compiled *compiled)
{
	GElf_Ehdr file;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *section = elf_file_section(elf, ".symtab", &header);
	Elf_Data *table = elf_file_data(section);
	Elf_Data *strings = table && gelf_getehdr(elf, &file) ? symbol_strings(elf, section) : NULL;

	for (int i = 0; strings && gelf_getsym(table, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_name < strings->d_size &&
		    gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &header) && header.sh_addr &&
		    !compiled_add(compiled,
				  symbol.st_value + (file.e_type == ET_REL ? header.sh_addr : 0),
				  symbol.st_size, (char *)strings->d_buf + symbol.st_name, tables))
			break;
}

static void add_object(const struct gdb_entry *entry, struct memory *memory,
		       struct compiled *compiled)
{
	g_autofree char *bytes = memory_copy(memory, entry->object, entry->object_bytes);
	g_autoptr(Elf) elf = bytes ? elf_file_in_memory(bytes, entry->object_bytes) : NULL;

	if (elf_file_is_native(elf))
		add_functions(elf, add_tables(elf, memory, compiled), compiled);
}

void gdb_list_read(struct gdb_list *list, struct memory *memory, struct compiled *compiled)
{
	g_autoptr(GArray) entries = array_of(struct gdb_entry);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	uint64_t first = memory_word(memory, list->descriptor + FIRST_ENTRY_AT);
	struct gdb_entry entry;

	for (uint64_t at = first;
	     entries->len < MAX_NEW_ENTRIES && memory_read(memory, at, &entry, sizeof(entry)) &&
	     !(at == list->newest_at && entry.object == list->newest.object &&
	       entry.object_bytes == list->newest.object_bytes);
	     at = entry.next) {
		if (!g_hash_table_add(seen, GSIZE_TO_POINTER(at)))
			break;
		g_array_append_val(entries, entry);
	}
	for (guint i = entries->len; i-- && list->read_bytes < MAX_READ_BYTES;) {
		list->newest = g_array_index(entries, struct gdb_entry, i);
		list->newest_at = first;
		list->read_bytes += MIN(list->newest.object_bytes, MAX_OBJECT_BYTES) + 4 * KIB;
		if (list->newest.object_bytes <= MAX_OBJECT_BYTES)
			add_object(&list->newest, memory, compiled);
	}
}
