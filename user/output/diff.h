/* The formats of a comparison. */
#pragma once

#include <stdio.h>

#include "compare/comparison.h"

struct diff_report {
	const struct comparison *comparison;
	const char *files[SIDES]; /* fit to show */
	bool colour;
};

void write_diff_text(FILE *out, const struct diff_report *report);
void write_diff_json(FILE *out, const struct diff_report *report);
void write_diff_folded(FILE *out, const struct diff_report *report);
void write_diff_svg(FILE *out, const struct diff_report *report);
