#include "symbols/die_name.h"

#include <dwarf.h>
#include <string.h>

#include "symbols/symbols.h"

/* A call, its abstract function, that one's declaration, and the same again after LTO. */
#define MAX_REFERENCES 8

/* As for the names of symbols. */
#define MAX_NAME_BYTES (4 * KIB)

void die_find_declaration(Dwarf_Die *die)
{
	Dwarf_Attribute link;
	Dwarf_Die target;

	for (int i = 0; i < MAX_REFERENCES &&
			(dwarf_attr(die, DW_AT_abstract_origin, &link) ||
			 dwarf_attr(die, DW_AT_specification, &link)) &&
			dwarf_formref_die(&link, &target);
	     i++)
		*die = target;
}

static char *linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute value;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &value)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &value));

	/* In C it is an assembler label, such as glibc's `__GI_memcpy`. */
	return name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"))
		       ? readable_name(name)
		       : NULL;
}

/* Moves to the child that is or holds `target`. Entries have no link to their parent. */
static bool descend(Dwarf_Die *at, const Dwarf_Die *target)
{
	Dwarf_Die next;

	if (dwarf_child(at, &next) != 0)
		return false;
	do
		*at = next;
	while (at->addr < target->addr && dwarf_siblingof(at, &next) == 0 &&
	       next.addr <= target->addr);
	return at->addr <= target->addr;
}

static void append_scope(GString *text, Dwarf_Die *scope, const char *member)
{
	int tag = dwarf_tag(scope);
	g_autofree char *whole = tag == DW_TAG_subprogram ? linkage_name(scope) : NULL;
	const char *name = whole ?: dwarf_diename(scope);

	if (tag == DW_TAG_lexical_block)
		return;
	if (whole)
		g_string_truncate(text, 0);
	if (!name && tag == DW_TAG_namespace)
		name = "(anonymous namespace)";
	else if (!name)
		name = g_str_has_prefix(member, "operator()") ? "{lambda}" : "{unnamed type}";
	g_string_append_printf(text, "%.*s::", (int)MAX_NAME_BYTES, name);
}

static bool is_c(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

/* GCC gives no linkage name to what is local to a file, so that is put together from its scopes. */
char *die_name(Dwarf_Die *die)
{
	char *whole = linkage_name(die);
	const char *name = dwarf_diename(die);
	Dwarf_Die declaration = *die, at;

	if (whole || !name)
		return whole;
	GString *text = g_string_new(NULL);

	die_find_declaration(&declaration);
	if (dwarf_diecu(&declaration, &at, NULL, NULL) && !is_c(&at))
		for (int depth = 0; depth < MAX_DIE_DEPTH && text->len < MAX_NAME_BYTES &&
				    descend(&at, &declaration) && at.addr != declaration.addr;
		     depth++)
			append_scope(text, &at, name);
	g_string_append_len(text, name, (gssize)strnlen(name, MAX_NAME_BYTES));
	return g_string_free(text, false);
}
