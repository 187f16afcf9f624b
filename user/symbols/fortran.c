#include "symbols/fortran.h"

#include <string.h>

/* Names are in lower case, so no capital letter can be a part of one. */
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_$"

static const struct {
	const char *start, *middle, *end;
} schemes[] = {
	{ .start = "__", .middle = "_MOD_", .end = "" }, /* GNU */
	{ .start = "_QM", .middle = "P", .end = "" },	 /* LLVM */
	{ .start = "", .middle = "_mp_", .end = "_" },	 /* Intel */
};

char *demangle_fortran(const char *symbol)
{
	for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
		if (!g_str_has_prefix(symbol, schemes[i].start))
			continue;
		const char *module = symbol + strlen(schemes[i].start);
		const char *middle = strstr(module, schemes[i].middle);

		if (!middle || !g_ascii_islower(*module) ||
		    module + strspn(module, NAME_LETTERS ".") < middle)
			continue;
		const char *name = middle + strlen(schemes[i].middle);
		/* What follows a dot tells of a clone or a parallel region, and stays. */
		size_t length = strcspn(name, "."), end = strlen(schemes[i].end);

		if (length > end && strncmp(name + length - end, schemes[i].end, end) == 0)
			return g_strdup_printf("%.*s::%.*s%s", (int)(middle - module), module,
					       (int)(length - end), name, name + length);
	}
	return NULL;
}
