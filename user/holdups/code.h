/* The functions in the samples of work, and those that set some samples apart from the rest. */
#pragma once

#include "holdups/company.h"

/* Arrays with no length here have one item for each of the company's works. */
struct code;

struct code *code_read(const struct company *company);
void code_destroy(struct code *code);
typedef struct code code_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(code_t, code_destroy)

/* Whether the thread that started the workers did it, and not as one of them. */
bool is_outside_team(const struct code *code, guint work);

/* The indexes of its functions, as guint, outermost first. */
const GArray *functions_in(const struct code *code, guint work);
guint code_function_count(const struct code *code);

/* Sets the marks of the works that are in that function. */
void mark_works_in(const struct code *code, const char *name, bool *marks);

/*
 * Appends the functions to change in the chosen works, the costliest first. Of each stack that is
 * the innermost function of the program's own that hardly any other work is in. `weights` say how
 * much each work counts, and may be NULL.
 */
void name_functions(const struct code *code, const bool *chosen, const double *weights,
		    GArray *names);

/* Whether that wait is inside a function that none of the chosen works is in, and others are. */
bool waits_in_own_loop(const struct code *code, const struct work *wait, const bool *chosen);
