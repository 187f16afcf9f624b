#include "runtimes/jit/compiled.h"

#include <string.h>

#include "elf/budget.h"
#include "elf/made_elf.h"
#include "symbols/symbols.h"
#include "unwind/bare_code.h"
#include "unwind/cfi.h"

#define MAX_BYTES (256 * MIB)
#define FUNCTION_BYTES 256
#define MAX_SITES (16 * KIB)

struct jit_site {
	int64_t key;
	const struct frame *function; /* that was there when the rule was made */
	struct made_rule made;
};

struct jit_tables {
	struct made_section
		section; /* most are never needed, so the next two are made when they are */
	Elf *elf;
	struct cfi *cfi;
};

struct compiled {
	struct jit_map *names;
	GPtrArray *tables;
	GHashTable *sites;
	size_t held_bytes;
};

static void tables_destroy(void *data)
{
	struct jit_tables *tables = data;

	g_clear_pointer(&tables->cfi, cfi_destroy);
	g_clear_pointer(&tables->elf, made_elf_end);
	g_free((void *)tables->section.data);
	g_free(tables);
}

struct compiled *compiled_create(void)
{
	struct compiled *compiled = g_new0(struct compiled, 1);

	compiled->names = jit_map_create();
	compiled->tables = g_ptr_array_new_with_free_func(tables_destroy);
	compiled->sites = keyed_table(g_free);
	return compiled;
}

void compiled_destroy(struct compiled *compiled)
{
	jit_map_destroy(compiled->names);
	g_hash_table_unref(compiled->sites);
	g_ptr_array_unref(compiled->tables);
	budget_give_back(&compiled->held_bytes);
	g_free(compiled);
}

static bool take_room(struct compiled *compiled, size_t bytes)
{
	if (compiled->held_bytes + bytes <= MAX_BYTES)
		return budget_take(&compiled->held_bytes, bytes);
	warn_once("a JIT has made more code than we keep names for, %zu MiB; restart its program",
		  MAX_BYTES / MIB);
	return false;
}

struct jit_tables *compiled_add_tables(struct compiled *compiled, uint64_t address,
				       const void *data, size_t bytes)
{
	if (!data || !bytes || !take_room(compiled, bytes + FUNCTION_BYTES))
		return NULL;
	struct jit_tables *tables = g_new0(struct jit_tables, 1);

	tables->section = (struct made_section){ .name = ".eh_frame",
						 .address = address,
						 .data = g_memdup2(data, bytes),
						 .bytes = bytes };
	g_ptr_array_add(compiled->tables, tables);
	return tables;
}

/* Julia numbers each function that it compiles, and numba adds tags. Both differ in each run. */
static char *name_of(const char *symbol)
{
	static GRegex *julias, *tags;
	g_autofree char *readable = readable_name(symbol);
	g_autofree char *valid = g_utf8_make_valid(readable, -1);

	julias = julias ?: g_regex_new("^(?:julia|japi[13])_(.+)_[0-9]+$", 0, 0, NULL);
	tags = tags ?: g_regex_new("\\[abi:[^]]*]", 0, 0, NULL);
	g_autofree char *plain = g_regex_replace(julias, valid, -1, 0, "\\1", 0, NULL);

	return g_regex_replace_literal(tags, plain ?: valid, -1, 0, "", 0, NULL) ?: g_strdup(valid);
}

bool compiled_add(struct compiled *compiled, uint64_t start, uint64_t bytes, const char *symbol,
		  struct jit_tables *tables)
{
	g_autofree char *name = name_of(symbol);

	if (!take_room(compiled, FUNCTION_BYTES + strlen(name)))
		return false;
	jit_map_put(compiled->names, start, bytes, name, tables);
	return true;
}

struct frame *compiled_find(const struct compiled *compiled, uint64_t address)
{
	return jit_map_find(compiled->names, address);
}

static bool rule_from_tables(struct jit_tables *tables, uint64_t address, struct rule *rule)
{
	if (tables && !tables->cfi) {
		tables->elf = made_elf(&tables->section, 1);
		tables->cfi = cfi_create(tables->elf);
	}
	return tables && cfi_rule(tables->cfi, address, rule);
}

const struct rule *compiled_rule(struct compiled *compiled, const struct memory *memory,
				 uint64_t address, bool is_return)
{
	const struct frame *function = compiled_find(compiled, address - is_return);

	if (g_hash_table_size(compiled->sites) >= MAX_SITES)
		g_hash_table_remove_all(compiled->sites);
	struct jit_site *site =
		keyed_get(compiled->sites, (int64_t)(address << 1 | is_return), sizeof(*site));

	if (site->function == function)
		return &site->made.rule;
	struct rule *rule = rule_begin(&site->made);

	site->function = function;
	if (!rule_from_tables(jit_map_tables(compiled->names, address - is_return),
			      address - is_return, rule) &&
	    !memory->is_stalled)
		bare_code_rule(memory->fd, address, is_return, rule);
	return rule;
}
