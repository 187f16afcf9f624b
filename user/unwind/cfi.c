#include "unwind/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "elf/budget.h"
#include "elf/elf_file.h"
#include "elf/extents.h"

struct cfi {
	Elf *elf;
	Dwarf_CFI *eh_frame;
	bool debug_tried;
	Dwarf *dwarf;
	Dwarf_CFI *debug_frame;
	GArray *extents;
	size_t held_bytes;
};

/* With no section to go by, libdw reads from `.eh_frame` to the end of the file. */
static bool has_room_for_eh_frame(struct cfi *cfi)
{
	Elf *elf = cfi->elf;
	size_t segment_bytes = 0;
	GElf_Shdr header;
	GElf_Phdr segment;
	bool found = false;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (g_str_has_prefix(name, ".eh_frame") && header.sh_size > MAX_SECTION_BYTES)
			return false;
		found |= strcmp(name, ".eh_frame") == 0;
	}
	for (int i = 0; !found && gelf_getphdr(elf, i, &segment); i++)
		segment_bytes = MAX(segment_bytes, segment.p_filesz);
	return segment_bytes <= MAX_SECTION_BYTES && budget_take(&cfi->held_bytes, segment_bytes);
}

struct cfi *cfi_create(Elf *elf)
{
	struct cfi *cfi = g_new0(struct cfi, 1);

	cfi->elf = elf;
	cfi->eh_frame = has_room_for_eh_frame(cfi) ? dwarf_getcfi_elf(elf) : NULL;
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	if (cfi->eh_frame)
		dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->dwarf);
	g_clear_pointer(&cfi->extents, g_array_unref);
	budget_give_back(&cfi->held_bytes);
	g_free(cfi);
}

/* libdw reads and inflates every debug section at once, whichever one is wanted. */
static bool has_room_for_dwarf(struct cfi *cfi)
{
	Elf *elf = cfi->elf;
	size_t total_bytes = 0;
	GElf_Shdr header;
	GElf_Chdr packed;

	for (Elf_Scn *at = NULL; (at = elf_nextscn(elf, at)) && gelf_getshdr(at, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (!strstr(name, "debug"))
			continue;
		if (header.sh_size > MAX_SECTION_BYTES || g_str_has_prefix(name, ".zdebug"))
			return false;
		if ((header.sh_flags & SHF_COMPRESSED) && gelf_getchdr(at, &packed))
			header.sh_size = MIN(packed.ch_size, MAX_SECTION_BYTES);
		total_bytes += header.sh_size;
	}
	return total_bytes < MAX_SECTION_BYTES && budget_take(&cfi->held_bytes, total_bytes);
}

static Dwarf_CFI *get_debug_frame(struct cfi *cfi)
{
	GElf_Shdr header;

	if (cfi->debug_tried)
		return cfi->debug_frame;
	cfi->debug_tried = true;
	if (!elf_file_section(cfi->elf, ".debug_frame", &header) || !has_room_for_dwarf(cfi))
		return NULL;
	cfi->dwarf = dwarf_begin_elf(cfi->elf, DWARF_C_READ, NULL);
	cfi->debug_frame = cfi->dwarf ? dwarf_getcfi(cfi->dwarf) : NULL;
	g_clear_pointer(&cfi->extents, g_array_unref);
	return cfi->debug_frame;
}

static Dwarf_Frame *find_frame(struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(get_debug_frame(cfi), address, &frame) == 0)
		return frame;
	return NULL;
}

static struct location in_register(uint64_t number, uint64_t offset)
{
	return (struct location){ .kind = LOCATION_REGISTER,
				  .base = MIN(number, REGISTER_COUNT),
				  .offset = (int32_t)offset };
}

static struct location by_expression(const Dwarf_Op *operations, size_t count)
{
	return (struct location){ .kind = LOCATION_EXPRESSION,
				  .offset = (int32_t)count,
				  .operations = operations };
}

/* Adds how to restore `target` from a column. False if the CFI calls the column undefined. */
static bool add_column(Dwarf_Frame *frame, int column, int target, struct rule *rule)
{
	Dwarf_Op scratch[3], *operations;
	struct location location;
	size_t count;

	if (dwarf_frame_register(frame, column, scratch, &operations, &count) != 0)
		return true;
	if (count == 0) {
		if (operations || column == target)
			return !operations;
		location = in_register(column, 0);
	} else if (operations != scratch) {
		location = by_expression(operations, count);
	} else if (operations[0].atom == DW_OP_regx) {
		location = in_register(operations[0].number, 0);
	} else {
		int32_t offset = count > 1 && operations[1].atom == DW_OP_plus_uconst
					 ? (int32_t)operations[1].number
					 : 0;

		location = (struct location){ .kind = LOCATION_SAVED, .offset = offset };
		if (operations[count - 1].atom == DW_OP_stack_value) {
			if (target == REGISTER_SP && offset == 0)
				return true;
			/* An offset from the CFA is one from the register that gives the CFA. */
			location = rule->cfa.kind == LOCATION_REGISTER
					   ? in_register(rule->cfa.base,
							 (int64_t)rule->cfa.offset + offset)
					   : in_register(REGISTER_COUNT, 0);
		}
	}
	location.target = target;
	rule->locations[rule->count++] = location;
	return true;
}

#ifdef REGISTER_LINK
/*
 * On arm64, glibc's CFI for lazy binding leaves out the two words that the PLT has pushed. The sign
 * is a return address above the CFA, in the caller's frame; it shows from the second instruction.
 */
static bool omits_plt_push(struct cfi *cfi, uint64_t address)
{
	Dwarf_Frame *next = find_frame(cfi, address + 4);
	Dwarf_Op scratch[3], *operations;
	size_t count = 0;
	bool omits = next &&
		     dwarf_frame_register(next, REGISTER_LINK, scratch, &operations, &count) == 0 &&
		     count == 2 && operations == scratch &&
		     operations[1].atom == DW_OP_plus_uconst && operations[1].number == WORD_BYTES;

	free(next);
	return omits;
}

static void include_plt_push(struct rule *rule)
{
	rule->cfa.offset = (int32_t)((int64_t)rule->cfa.offset + PLT_PUSH_BYTES);
	for (struct location *at = rule->locations; at < rule->locations + rule->count; at++)
		if (at->kind == LOCATION_SAVED)
			at->offset = (int32_t)((int64_t)at->offset - PLT_PUSH_BYTES);
}
#endif

bool cfi_rule(struct cfi *cfi, uint64_t address, struct rule *rule)
{
	Dwarf_Frame *frame = find_frame(cfi, address);
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal;

	if (!frame || dwarf_frame_cfa(frame, &cfa, &count) != 0 || count == 0) {
		free(frame);
		return false;
	}
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	rule->kind = is_signal ? RULE_SIGNAL : RULE_CALL;
	rule->cfa = count == 1 && cfa->atom == DW_OP_bregx ? in_register(cfa->number, cfa->number2)
							   : by_expression(cfa, count);
	for (int number = 0; number < REGISTER_PC; number++)
		if (is_signal || number == REGISTER_SP ||
		    (CALLEE_SAVED_REGISTERS & REGISTER_BIT(number)))
			add_column(frame, number, number, rule);
	if (!add_column(frame, return_column, REGISTER_PC, rule))
		rule->kind = RULE_OUTERMOST;
#ifdef REGISTER_LINK
	if (rule->kind == RULE_CALL && rule->cfa.kind == LOCATION_REGISTER &&
	    omits_plt_push(cfi, address))
		include_plt_push(rule);
#endif
	free(frame);
	return true;
}

bool cfi_planted_rule(struct cfi *cfi, uint64_t return_address, struct rule *rule)
{
	Dwarf_Frame *frame = find_frame(cfi, return_address);

	if (!frame)
		return false;
	free(frame);
	rule->kind = RULE_PLANTED;
	return true;
}

uint64_t cfi_function_start(struct cfi *cfi, uint64_t address)
{
	if (!cfi->extents)
		cfi->extents = extents_read(cfi->elf, cfi->debug_frame != NULL);
	const struct code_extent *function = extents_find(cfi->extents, address);

	return function ? function->start : 0;
}
