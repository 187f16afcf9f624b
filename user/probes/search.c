#include "probes/search.h"

#include <string.h>

#include "base/text.h"
#include "elf/elf_file.h"
#include "probes/parallel_calls.h"
#include "symbols/symbols.h"

#define USDT_NOTE_TYPE 3
#define MAX_PROBES_IN_FILE 4096

/* The probes of include/cprof.h. */
static const struct {
	const char *name;
	enum mark_kind kind;
} markers[] = {
	{ "step", MARK_NUMBERED_STEP },
	{ "arrive", MARK_ARRIVE },
	{ "fragment_begin", MARK_FRAGMENT_BEGIN },
	{ "fragment_end", MARK_FRAGMENT_END },
	{ "gauge", MARK_GAUGE },
};

struct search {
	Elf *elf;
	GPtrArray *wanted; /* those that may be in this file */
	bool steps_are_named;
	GArray *segments; /* of GElf_Phdr */
	bool is_program;
	struct file_probes *found;
};

/* 0 if no segment with these flags holds the address. */
static uint64_t offset_of(const struct search *search, uint64_t address, uint32_t flags)
{
	array_each(GElf_Phdr, segment, search->segments)
		if (segment->p_flags & flags && address - segment->p_vaddr < segment->p_filesz)
			return address - segment->p_vaddr + segment->p_offset;
	return 0;
}

static void add_probe(struct search *search, uint64_t address, struct found_probe found)
{
	found.offset = offset_of(search, address, PF_X);
	if (search->found->probes->len >= MAX_PROBES_IN_FILE)
		warn_once("a file has over %d places to probe; the rest are not seen",
			  MAX_PROBES_IN_FILE);
	else if (found.offset)
		g_array_append_val(search->found->probes, found);
}

static void take_symbol(struct search *search, const GElf_Sym *symbol, const char *name)
{
	struct file_probes *found = search->found;
	struct runtime_call call = { 0 };
	bool defined = symbol->st_shndx != SHN_UNDEF;

	/* A program that has its runtime linked in imports nothing. */
	if (find_runtime_call(name, &call) && (!defined || search->is_program || call.internal) &&
	    found->called->len < MAX_PROBES_IN_FILE)
		g_array_append_val(found->called, call.id);
	found->calls_from_fortran |= call.fortran && !defined;
	found->is_fortran_binding |= call.fortran && defined && !search->is_program;
	if (!defined || GELF_ST_TYPE(symbol->st_info) != STT_FUNC)
		return;
	for (guint i = 0; i < search->wanted->len; i++) {
		struct wanted *wanted = search->wanted->pdata[i];

		if (wanted_is_symbol(wanted, name))
			add_probe(search, symbol->st_value,
				  (struct found_probe){ .kind = wanted->kind,
							.name = wanted->text,
							.runtime_call = NO_RUNTIME_CALL });
	}
	if (call.id)
		add_probe(search, symbol->st_value,
			  (struct found_probe){
				  .kind = call.kind, .name = call.name, .runtime_call = call.id });
}

static void search_symbols(struct search *search, const char *section_name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(search->elf, section_name, &header);
	Elf_Data *table = section ? elf_file_data(section) : NULL;
	Elf_Data *strings = table ? symbol_strings(search->elf, section) : NULL;
	GElf_Sym symbol;

	for (int i = 1; strings && gelf_getsym(table, i, &symbol); i++)
		if (symbol.st_name && symbol.st_name < strings->d_size)
			take_symbol(search, &symbol, (const char *)strings->d_buf + symbol.st_name);
}

static void add_usdt(struct search *search, const uint64_t *addresses, enum mark_kind kind)
{
	add_probe(search, addresses[0],
		  (struct found_probe){ .semaphore_offset =
						addresses[2] ? offset_of(search, addresses[2], PF_W)
							     : 0,
					.kind = kind,
					.is_usdt = true,
					.runtime_call = NO_RUNTIME_CALL });
}

/* A note holds the addresses of the probe, .stapsdt.base and the semaphore; then its names. */
static void take_note(struct search *search, const char *note, size_t note_bytes)
{
	uint64_t addresses[3];

	if (note_bytes <= sizeof(addresses) || note[note_bytes - 1])
		return;
	const char *provider = note + sizeof(addresses), *name = provider + strlen(provider) + 1;

	if (name >= note + note_bytes)
		return;
	memcpy(addresses, note, sizeof(addresses));
	for (guint i = 0; i < search->wanted->len; i++) {
		struct wanted *wanted = search->wanted->pdata[i];

		if (wanted_is_usdt(wanted, provider, name))
			add_usdt(search, addresses, wanted->kind);
	}
	for (size_t i = 0; strcmp(provider, "cprof") == 0 && i < G_N_ELEMENTS(markers); i++)
		if (strcmp(name, markers[i].name) == 0 &&
		    !(markers[i].kind == MARK_NUMBERED_STEP && search->steps_are_named))
			add_usdt(search, addresses, markers[i].kind);
}

static void search_notes(struct search *search)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(search->elf, ".note.stapsdt", &header);
	Elf_Data *notes = section ? elf_file_data(section) : NULL;
	size_t at = 0, name_at, note_at;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &name_at, &note_at)))
		if (note.n_type == USDT_NOTE_TYPE)
			take_note(search, (const char *)notes->d_buf + note_at, note.n_descsz);
}

/* One call cannot be two kinds of wait, whichever of its names each was found by. */
static void prefer_named_waits(GArray *probes)
{
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

	array_each(struct found_probe, found, probes)
		if (found->runtime_call == NO_RUNTIME_CALL && found->kind == MARK_NAMED_BARRIER)
			g_hash_table_add(named, GSIZE_TO_POINTER(found->offset));
	for (guint i = probes->len; i--;) {
		const struct found_probe *found = &g_array_index(probes, struct found_probe, i);

		if (found->runtime_call != NO_RUNTIME_CALL &&
		    g_hash_table_contains(named, GSIZE_TO_POINTER(found->offset)))
			g_array_remove_index(probes, i);
	}
}

void search_file(int fd, const char *path, GPtrArray *wanted, struct file_probes *found)
{
	g_autoptr(Elf) elf = elf_file_open(fd);
	g_autoptr(GPtrArray) here = g_ptr_array_new();
	g_autoptr(GArray) segments = array_of(GElf_Phdr);
	struct search search = { .elf = elf, .wanted = here, .segments = segments, .found = found };
	GElf_Phdr segment;

	found->probes = array_of(struct found_probe);
	found->called = array_of(int);
	if (!elf || gelf_getclass(elf) != ELFCLASS64)
		return;
	for (guint i = 0; i < wanted->len; i++) {
		search.steps_are_named |= ((struct wanted *)wanted->pdata[i])->kind == MARK_STEP;
		if (wanted_in_file(wanted->pdata[i], path))
			g_ptr_array_add(here, wanted->pdata[i]);
	}
	for (int i = 0; i < PN_XNUM && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			g_array_append_val(segments, segment);
	search.is_program = !path_is_library(path);
	search_symbols(&search, ".dynsym");
	if (search.is_program || here->len)
		search_symbols(&search, ".symtab");
	search_notes(&search);
	prefer_named_waits(found->probes);
}
