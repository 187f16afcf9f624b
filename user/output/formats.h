/* The output formats. A new one is a file with one function, and a row in formats.c. */
#pragma once

#include <stdio.h>

#include "diagnosis/diagnosis.h"
#include "model/profile.h"

/* What a format may show. */
struct report {
	struct job *job;
	const struct selection *selection;
	unsigned roots;			   /* --by: a set of enum split */
	const struct diagnosis *diagnosis; /* may be a brief one, unless the format needs it all */
	bool colour;
	bool use_cache;
	bool served; /* by `serve`, which has the other formats too */
	guint rows;  /* --top: of each table in the text; 0 for what fits one screen */
};

/* A format of this type is never written to a terminal. */
#define BINARY_CONTENT_TYPE "application/octet-stream"

/* Each takes in those before it. */
enum needs {
	NEEDS_STACKS,
	NEEDS_STEPS,
	NEEDS_DIAGNOSIS,
};

struct format {
	const char *name;
	const char *ending;
	enum needs needs;
	void (*write)(FILE *out, const struct report *report);
	const char *content_type;
};

/* NULL past the last. */
const struct format *format_at(size_t index);

/* Both fail with a list of what there is. */
const struct format *format_named(const char *name, GError **error);
const struct format *format_of_path(const char *path, GError **error);

void write_text(FILE *out, const struct report *report);
void write_json(FILE *out, const struct report *report);
void write_html(FILE *out, const struct report *report);
void write_folded(FILE *out, const struct report *report);
void write_svg(FILE *out, const struct report *report);
void write_pprof(FILE *out, const struct report *report);
void write_speedscope(FILE *out, const struct report *report);
void write_trace(FILE *out, const struct report *report);
