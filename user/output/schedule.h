/* What `schedule` prints. */
#pragma once

#include <stdio.h>

#include "pipeline/check.h"
#include "pipeline/measure.h"

struct shown_step {
	const struct span *spans;
	struct measures measures;
};

struct schedule_report {
	const struct pipeline *pipeline;
	struct shown_step observed;
	struct shown_step predicted; /* with --check, its spans are NULL if there is no replay */
	struct violations violations;
	guint rules;
	bool colour;
};

void write_schedule_text(FILE *out, const struct schedule_report *report);
void write_check_text(FILE *out, const struct schedule_report *report);
void write_schedule_json(FILE *out, const struct schedule_report *report);
