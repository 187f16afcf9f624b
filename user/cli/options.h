/* The command line, parsed. */
#pragma once

#include "engine/options.h"
#include "output/formats.h"
#include "report/diagnose.h"

#define EXIT_USAGE 2

/* Bits, so that an option can list the commands that take it. */
enum command_bit {
	FOR_RECORD = 1 << 0,
	FOR_REPORT = 1 << 1,
	FOR_CHECK = 1 << 2,
	FOR_SERVE = 1 << 3,
	FOR_SCHEDULE = 1 << 4,
	FOR_DIFF = 1 << 5,
	FOR_TOP = 1 << 6,
};

struct options {
	struct session_options session;
	bool all; /* -a, which is also the default */

	/* What to show */
	GPtrArray *files;   /* the arguments that are no options; ends with NULL */
	GPtrArray *outputs; /* paths of -o, but for recordings */
	const char *recording;
	const struct format *format;
	unsigned roots;
	int64_t rows;
	struct diagnose_options analysis;

	double noise_floor; /* of diff */

	/* Of schedule */
	const char *policy;
	const char *rules;
	bool check;

	bool eager;
	bool no_cache;
	int64_t keep;

	/* How to serve */
	const char *listen;
	const char *token_file;
	int64_t span_ns; /* of --window, or 0 */
	bool no_token;

	bool help;
	bool version;
};
