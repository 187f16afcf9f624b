#include "symbols/symbols.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "base/search.h"
#include "elf/elf_file.h"
#include "symbols/fortran.h"

/* A longer name stays mangled and is cut: the demangler's stack grows with its input. */
#define MAX_MANGLED_BYTES (16 * KIB)

/* Back references let a short name expand without end. */
#define MAX_NAME_BYTES (4 * KIB)

/* How many labels and entry points may lie within one function, before an address in it. */
#define MAX_NESTED_SYMBOLS 8

struct symbols {
	GArray *by_start;
	Elf_Data *strings[2]; /* by `is_added` */
	bool is_complete;
};

static Elf_Scn *find_table(Elf *elf, uint32_t type)
{
	GElf_Shdr header;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);)
		if (header.sh_type == type)
			return at;
	return NULL;
}

const char *symbols_name(const struct symbols *symbols, const struct symbol *symbol)
{
	return (const char *)symbols->strings[symbol->is_added]->d_buf + symbol->name_at;
}

static void add_symbol(struct symbols *symbols, Elf *elf, const GElf_Sym *entry, bool is_added)
{
	int type = GELF_ST_TYPE(entry->st_info);
	GElf_Shdr section;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_name >= symbols->strings[is_added]->d_size ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	struct symbol symbol = { .start = entry->st_value,
				 .size_bytes = MIN(entry->st_size, UINT32_MAX),
				 .name_at = entry->st_name,
				 .is_added = is_added,
				 .unsized = entry->st_size == 0 };
	char initial = symbols_name(symbols, &symbol)[0];
	uint64_t section_end = section.sh_addr + section.sh_size;

	/* `$x` and `$d` only mark code and data on Arm. */
	if (!initial || initial == '$' || symbol.start >= section_end)
		return;
	/* Among exported symbols alone, the next may lie beyond any number of static functions. */
	if (symbol.unsized)
		symbol.size_bytes =
			symbols->is_complete ? MIN(section_end - symbol.start, UINT32_MAX) : 1;
	g_array_append_val(symbols->by_start, symbol);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct symbol *)a)->start, ((const struct symbol *)b)->start);
}

bool symbols_are_complete(Elf *elf)
{
	return find_table(elf, SHT_SYMTAB) != NULL;
}

static void add_table(struct symbols *symbols, Elf *elf, bool is_added)
{
	Elf_Scn *table = find_table(elf, SHT_SYMTAB) ?: find_table(elf, SHT_DYNSYM);
	Elf_Data *data = elf_file_data(table);
	GElf_Sym entry;

	symbols->is_complete = symbols_are_complete(elf);
	symbols->strings[is_added] = data ? symbol_strings(elf, table) : NULL;
	for (int i = 0; symbols->strings[is_added] && gelf_getsym(data, i, &entry); i++)
		add_symbol(symbols, elf, &entry, is_added);
	/* The sort is stable, so among aliases the local ones still come first. */
	g_array_sort(symbols->by_start, compare_starts);
}

struct symbols *symbols_create(Elf *elf)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	symbols->by_start = array_of(struct symbol);
	add_table(symbols, elf, false);
	return symbols;
}

/* The exported ones stay, since `.gnu_debugdata` leaves them out. */
void symbols_add(struct symbols *symbols, Elf *elf)
{
	if (elf && !symbols->is_complete)
		add_table(symbols, elf, true);
}

void symbols_destroy(struct symbols *symbols)
{
	g_array_unref(symbols->by_start);
	g_free(symbols);
}

/* Lowest for the name that a programmer would have typed: `read`, not `__libc_read`. */
static size_t obscurity(const struct symbols *symbols, const struct symbol *symbol)
{
	const char *name = symbols_name(symbols, symbol);
	size_t length = MIN(strcspn(name, "@"), MAX_MANGLED_BYTES);
	bool is_relic = strcmp(name, "cfree") == 0 || strcmp(name, "gsignal") == 0;

	return (symbol->unsized * MAX_MANGLED_BYTES + strspn(name, "_") + is_relic) *
		       MAX_MANGLED_BYTES +
	       length;
}

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address)
{
	const struct symbol *all = (const void *)symbols->by_start->data, *best = NULL;
	size_t low = count_at_or_before(struct symbol, start, symbols->by_start, address);

	for (int passed = 0; low && passed < MAX_NESTED_SYMBOLS; passed++) {
		uint64_t start = all[low - 1].start;
		bool has_size = false;

		for (; low && all[low - 1].start == start; low--) {
			const struct symbol *symbol = &all[low - 1];

			has_size |= !symbol->unsized;
			if (address - start < symbol->size_bytes && !(symbol->unsized && passed) &&
			    (!best || obscurity(symbols, symbol) < obscurity(symbols, best)))
				best = symbol;
		}
		if (best && !best->unsized)
			break;
		if (best && has_size && best->start == start)
			best = NULL;
	}
	return best;
}

struct demangling {
	GString *text;
	jmp_buf full;
};

/* The callback demanglers allocate nothing for plain names, so they can be left at any point. */
static void append_piece(const char *piece, size_t piece_bytes, void *context)
{
	struct demangling *demangling = context;

	g_string_append_len(demangling->text, piece, (gssize)MIN(piece_bytes, MAX_NAME_BYTES));
	if (demangling->text->len >= MAX_NAME_BYTES)
		longjmp(demangling->full, 1);
}

/* libiberty leaves the rest of a Rust name as it is, from its first letter beyond ASCII. */
static gboolean decode_escape(const GMatchInfo *match, GString *text, G_GNUC_UNUSED void *context)
{
	static const char codes[] = "SP@BP*RF&LT<GT>LP(RP)C,";
	g_autofree char *code = g_match_info_fetch(match, 1);
	gunichar character = *code == 'u' ? g_ascii_strtoull(code + 1, NULL, 16) : 0;

	if (!*code)
		g_string_append(text, "::");
	else if (*code != 'u')
		g_string_append_c(text, strstr(codes, code)[strlen(code)]);
	else
		g_string_append_unichar(text, g_unichar_isprint(character) ? character : '?');
	return false;
}

static bool decode_rust_escapes(GString *text)
{
	static GRegex *escapes;

	if (!strstr(text->str, "$u"))
		return true;
	escapes =
		escapes
			?: g_regex_new("(?|\\$(u[0-9a-f]{2,6}|SP|BP|RF|LT|GT|LP|RP|C)\\$|\\.\\.())",
				       G_REGEX_RAW, 0, NULL);
	g_autofree char *decoded =
		g_regex_replace_eval(escapes, text->str, -1, 0, 0, decode_escape, NULL, NULL);

	if (decoded)
		g_string_assign(text, decoded);
	return true;
}

static bool demangle(const char *name, GString *text)
{
	struct demangling demangling = { .text = text };

	if (setjmp(demangling.full))
		return true;
	/* Rust goes first, since its older mangling is valid C++ too. */
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append_piece, &demangling))
		return decode_rust_escapes(text);
	g_string_truncate(text, 0);
	return cplus_demangle_v3_callback(name, DMGL_ANSI, append_piece, &demangling);
}

char *readable_name(const char *symbol)
{
	g_autofree char *name = g_strndup(symbol, strnlen(symbol, MAX_MANGLED_BYTES));
	GString *text = g_string_new(NULL);

	/* Go's names have paths in them, where `@v1.2` is no symbol version. */
	if (!strchr(name, '/') && name[0] != '@')
		name[strcspn(name, "@")] = '\0';
	if (!demangle(name, text)) {
		g_autofree char *fortran = demangle_fortran(name);

		g_string_assign(text, fortran ?: name);
	}
	if (text->len >= MAX_NAME_BYTES)
		g_string_append(g_string_truncate(text, MAX_NAME_BYTES), "…");
	return g_string_free(text, false);
}
