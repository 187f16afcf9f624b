/* What a fuzz target gives its two drivers, libfuzzer.c and seeded.c, and what it may use. */
#pragma once

#include <stdio.h>

#include "base/base.h"

/* What is left of one input. Past its end, it gives zeros. */
struct fuzz_input {
	const uint8_t *data;
	size_t bytes;
};

struct fuzz_target {
	const char *proves;
	int seeded_runs; /* a few seconds' worth */

	/* Called once. Adds inputs (of GByteArray), for each of which run() is true. */
	void (*set_up)(GPtrArray *seeds);

	/* Aborts on a finding. True if the input got past the first checks of the code. */
	bool (*run)(struct fuzz_input *input);
};

/* Each fuzz_NAME.c defines it. */
extern const struct fuzz_target fuzz_target;

/* Little-endian, of up to 8 bytes. */
uint64_t take_number(struct fuzz_input *input, size_t bytes);
void put_number(GByteArray *seed, uint64_t number, size_t bytes);

/* One byte's choice among `count`, which is at most 256. */
unsigned take_choice(struct fuzz_input *input, size_t count);
#define TAKE_ONE_OF(input, array) (array)[take_choice(input, G_N_ELEMENTS(array))]

void take_bytes(struct fuzz_input *input, void *to, size_t bytes);

/* Mostly a number at or next to a limit: small, a power of two, or the negative of one. */
int64_t take_extreme(struct fuzz_input *input);

/* Mostly a text that some format has to escape. The caller frees it. */
char *take_text(struct fuzz_input *input);

GByteArray *add_seed(GPtrArray *seeds);

/* For a target to which nearly any bytes mean something: the first that run() accepts. */
void add_random_seeds(GPtrArray *seeds, guint count, size_t bytes);

/* A path in a folder that goes, with all in it, when the program exits. The caller frees it. */
char *scratch_path(const char *name);
void write_file(const char *path, const void *data, size_t bytes);

/* Aborts unless the error is one line that has a cause and a remedy. */
void check_error(const GError *error);
