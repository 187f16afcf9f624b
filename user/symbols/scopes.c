#include "symbols/scopes.h"

#include <dwarf.h>

#include "base/search.h"
#include "symbols/split_dwarf.h"

/* Up to 300 MB of index for one file. Entries can share a list, so its size is no bound. */
#define MAX_RANGES (8 * MIB)

/* Above any nesting of inlined calls, or number of units that claim one template's code. */
#define MAX_OVERLAPS 1024

#define NONE (-1)

/* One address range of a unit or a scope. */
struct span {
	uint64_t start;
	uint32_t size_bytes;
	int owner;
	int outer; /* the nearest earlier span that reaches past this one's start */
};

/* A function, or a call that was inlined into `caller`. */
struct scope {
	Dwarf_Off offset;
	int caller;
};

struct unit {
	Dwarf_Die die;
	bool is_skeleton;
	Dwarf *entries;	 /* where its scopes are */
	Dwarf_Addr base; /* of a skeleton, which libdw does not know to add to the other half's
			    ranges */
	GArray *scopes;	 /* NULL until indexed; callers come before their callees */
	GArray *spans;
};

struct scopes {
	struct split_files *split; /* NULL unless there are skeletons */
	GArray *units;
	GArray *spans;
	size_t ranges_read;
};

/* False if the entry has no code. The linker moves what it discards to 0, or to the very top. */
static bool add_spans(struct scopes *scopes, GArray *spans, Dwarf_Die *die, guint owner,
		      Dwarf_Addr lacking_base)
{
	Dwarf_Addr base = 0, start, end;
	guint before = spans->len;

	for (ptrdiff_t at = 0; scopes->ranges_read < MAX_RANGES &&
			       (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		Dwarf_Addr shift = !base && dwarf_hasattr(die, DW_AT_ranges) ? lacking_base : 0;
		struct span span = { start + shift, MIN(end - start, UINT32_MAX), (int)owner,
				     NONE };

		scopes->ranges_read++;
		if (span.start > 1 && start < end)
			g_array_append_val(spans, span);
	}
	return spans->len > before;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

static bool holds(const struct span *span, uint64_t address)
{
	return address - span->start < span->size_bytes;
}

static void link_spans(GArray *spans)
{
	g_array_sort(spans, compare_starts);
	struct span *all = (void *)spans->data;

	for (int i = 0; i < (int)spans->len; i++) {
		int outer = i - 1;

		while (outer != NONE && !holds(&all[outer], all[i].start))
			outer = all[outer].outer;
		all[i].outer = outer;
	}
}

/* Of the owners whose spans hold the address, the last or else the first; or NONE. */
static int find_owner(const GArray *spans, uint64_t address, bool wants_last)
{
	const struct span *all = (const void *)spans->data;
	int low = (int)count_at_or_before(struct span, start, spans, address), owner = NONE;

	for (int at = low - 1, seen = 0; at != NONE && seen < MAX_OVERLAPS;
	     at = all[at].outer, seen++)
		if (holds(&all[at], address) &&
		    (owner == NONE || (all[at].owner > owner) == wants_last))
			owner = all[at].owner;
	return owner;
}

/* From the units' own ranges, since clang writes no `.debug_aranges`. */
struct scopes *scopes_create(Dwarf *dwarf, int root_fd, const char *path)
{
	struct scopes *scopes = g_new0(struct scopes, 1);
	struct unit unit = { .entries = dwarf };
	uint8_t type;

	scopes->units = array_of(struct unit);
	scopes->spans = array_of(struct span);
	/* Asked for a skeleton's other half, libdw would open and map the `.dwo` that it names. */
	for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, &type, &unit.die, NULL);) {
		unit.is_skeleton = type == DW_UT_skeleton;
		if (unit.is_skeleton && !scopes->split)
			scopes->split = split_files_create(root_fd, path);
		if ((type == DW_UT_compile || unit.is_skeleton) &&
		    add_spans(scopes, scopes->spans, &unit.die, scopes->units->len, 0))
			g_array_append_val(scopes->units, unit);
	}
	link_spans(scopes->spans);
	return scopes;
}

void scopes_destroy(struct scopes *scopes)
{
	array_each(struct unit, unit, scopes->units) {
		g_clear_pointer(&unit->scopes, g_array_unref);
		g_clear_pointer(&unit->spans, g_array_unref);
	}
	g_clear_pointer(&scopes->split, split_files_destroy);
	g_array_unref(scopes->units);
	g_array_unref(scopes->spans);
	g_free(scopes);
}

/* Says whether code may lie below the entry, and sets `*within` to the scope that it is in. */
static bool visit(struct scopes *scopes, struct unit *unit, Dwarf_Die *die, int *within)
{
	int tag = dwarf_tag(die);
	struct scope scope = { dwarf_dieoffset(die), tag == DW_TAG_subprogram ? NONE : *within };

	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
		/* The calls in a discarded function can have addresses that look real. */
		if (tag == DW_TAG_inlined_subroutine && *within == NONE)
			return false;
		if (add_spans(scopes, unit->spans, die, unit->scopes->len, unit->base)) {
			*within = (int)unit->scopes->len;
			g_array_append_val(unit->scopes, scope);
		} else {
			*within = scope.caller;
		}
		return true;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	default:
		return false;
	}
}

static void index_unit(struct scopes *scopes, struct unit *unit)
{
	Dwarf_Die path[MAX_DIE_DEPTH];
	int within[MAX_DIE_DEPTH] = { NONE };
	const void *furthest = NULL;
	Dwarf_Die top = unit->die, other_half;

	if (unit->is_skeleton && split_files_find(scopes->split, &unit->die, &other_half)) {
		top = other_half;
		unit->entries = dwarf_cu_getdwarf(top.cu);
		dwarf_lowpc(&unit->die, &unit->base);
	}
	int depth = dwarf_child(&top, &path[0]) == 0 ? 0 : -1;

	unit->scopes = array_of(struct scope);
	unit->spans = array_of(struct span);
	/* Forged sibling links could lead through the same entries without end. */
	while (depth >= 0 && path[depth].addr > furthest) {
		int inner = within[depth];

		furthest = path[depth].addr;
		if (visit(scopes, unit, &path[depth], &inner) && depth + 1 < MAX_DIE_DEPTH &&
		    dwarf_child(&path[depth], &path[depth + 1]) == 0) {
			within[++depth] = inner;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
			depth--;
	}
	link_spans(unit->spans);
}

bool scopes_find(struct scopes *scopes, uint64_t address, struct nest *nest)
{
	/* Of the copies of a template, the linker keeps the first. */
	int at = find_owner(scopes->spans, address, false);

	if (at == NONE)
		return false;
	struct unit *unit = &g_array_index(scopes->units, struct unit, at);

	if (!unit->scopes)
		index_unit(scopes, unit);
	nest->unit = unit->die;
	nest->count = 0;
	for (at = find_owner(unit->spans, address, true); at != NONE;) {
		const struct scope *scope = &g_array_index(unit->scopes, struct scope, at);

		at = scope->caller;
		if (at != NONE &&
		    dwarf_offdie(unit->entries, scope->offset, &nest->calls[nest->count]))
			nest->count++;
	}
	return true;
}
