/*
 * Runs a target as a property test: its seeds, and then a fixed number of their mutations, the same
 * ones each time. With files as arguments, it runs just those.
 */
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

#define MAX_MUTATIONS 6
#define MAX_STRETCH_BYTES 32
#define SHORT_SEED_BYTES 24

/* With fewer, the mutations would test little but the first checks. */
#define MIN_DEEP_SHARE 0.05

static guint draw_below(GRand *random, guint end)
{
	return end ? g_rand_int(random) % end : 0;
}

static void insert(GByteArray *bytes, guint at, const uint8_t *more, guint count)
{
	if (!count)
		return;
	g_byte_array_set_size(bytes, bytes->len + count);
	memmove(bytes->data + at + count, bytes->data + at, bytes->len - count - at);
	memcpy(bytes->data + at, more, count);
}

static void mutate(GRand *random, GByteArray *bytes, const GByteArray *other)
{
	guint at = draw_below(random, bytes->len), from = draw_below(random, other->len);
	guint count = 1 + draw_below(random, MAX_STRETCH_BYTES);
	uint8_t noise[MAX_STRETCH_BYTES];

	for (guint i = 0; i < count; i++)
		noise[i] = g_rand_int(random);
	/* A short seed is only a heading, for what is to follow it. */
	switch (bytes->len >= SHORT_SEED_BYTES ? draw_below(random, 7) : 0) {
	case 0:
		insert(bytes, bytes->len, noise, count);
		break;
	case 1:
		insert(bytes, at, other->data + from, MIN(count, other->len - from));
		break;
	case 2:
		g_byte_array_remove_range(bytes, at, MIN(count, bytes->len - at));
		break;
	case 3:
		memset(bytes->data + at, noise[0] & 1 ? UINT8_MAX : 0,
		       MIN(count % 8 + 1, bytes->len - at));
		break;
	case 4:
		bytes->data[at] ^= 1 << noise[0] % 8;
		break;
	case 5:
		bytes->data[at] += noise[0] & 1 ? 1 : -1;
		break;
	default:
		bytes->data[at] = noise[0];
	}
}

/* From a block of just that size, so that ASan sees a read past the end. */
static bool run(const void *data, size_t bytes)
{
	g_autofree uint8_t *copy = bytes ? g_memdup2(data, bytes) : g_malloc0(1);

	return fuzz_target.run(&(struct fuzz_input){ copy, bytes });
}

static void run_mutations(const GPtrArray *seeds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int deep = 0;

	g_assert(seeds->len > 0);
	for (int i = 0; i < fuzz_target.seeded_runs; i++) {
		const GByteArray *seed = seeds->pdata[i % seeds->len];
		g_autoptr(GByteArray) bytes =
			g_byte_array_append(g_byte_array_new(), seed->data, seed->len);

		for (guint left = 1 + draw_below(random, 1 + i / seeds->len % MAX_MUTATIONS); left;
		     left--)
			mutate(random, bytes, seeds->pdata[draw_below(random, seeds->len)]);
		deep += run(bytes->data, bytes->len);
	}
	g_assert_cmpfloat(deep, >=, MIN_DEEP_SHARE * fuzz_target.seeded_runs);
	printf("[       OK ] %s: %d inputs, %d past the first checks\n", fuzz_target.proves,
	       fuzz_target.seeded_runs, deep);
}

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) seeds =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);

	fuzz_target.set_up(seeds);
	for (int i = 1; i < argc; i++) {
		g_autofree char *data = NULL;
		gsize bytes;

		g_assert_true(g_file_get_contents(argv[i], &data, &bytes, NULL));
		run(data, bytes);
	}
	if (argc > 1)
		return EXIT_SUCCESS;
	for (guint i = 0; i < seeds->len; i++) {
		const GByteArray *seed = seeds->pdata[i];

		if (!run(seed->data, seed->len))
			g_error("seed %u is refused", i);
	}
	run_mutations(seeds);
	return EXIT_SUCCESS;
}
