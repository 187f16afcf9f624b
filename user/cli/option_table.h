/* Every option, once: the parser and the help read this. After a change, run `make manual`. */
#pragma once

#include "cli/options.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that rows read best */
struct option_row {
	const char *name;
	char letter;	   /* or 0 */
	const char *value; /* what the help calls it; NULL if the option takes none */
	unsigned commands;

	/* Either a function that takes the value, or else where the bool is that the option sets.
	 */
	bool (*take)(struct options *options, const char *value, GError **error);
	size_t flag_offset;

	const char *help;
	const char *section; /* of the help, if this option begins one */
};

/* Ends with a row that has no name. */
extern const struct option_row option_rows[];
