#include "fuzz.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

static char *scratch;

void take_bytes(struct fuzz_input *input, void *to, size_t bytes)
{
	size_t there = MIN(bytes, input->bytes);

	memset(to, 0, bytes);
	if (!there)
		return;
	memcpy(to, input->data, there);
	input->data += there;
	input->bytes -= there;
}

uint64_t take_number(struct fuzz_input *input, size_t bytes)
{
	uint64_t number = 0;

	take_bytes(input, &number, bytes);
	return number;
}

void put_number(GByteArray *seed, uint64_t number, size_t bytes)
{
	g_byte_array_append(seed, (const uint8_t *)&number, bytes);
}

unsigned take_choice(struct fuzz_input *input, size_t count)
{
	return take_number(input, 1) % count;
}

int64_t take_extreme(struct fuzz_input *input)
{
	unsigned form = take_choice(input, 8);

	if (form == 0)
		return (int64_t)take_number(input, sizeof(int64_t));
	if (form < 3)
		return (int64_t)take_choice(input, 16) - 2;
	if (form == 3)
		return take_choice(input, 2) ? INT64_MAX : INT64_MIN;
	uint64_t power = UINT64_C(1) << take_choice(input, 64);

	power += (uint64_t)take_choice(input, 3) - 1;
	return (int64_t)(form == 4 ? -power : power);
}

char *take_text(struct fuzz_input *input)
{
	static const char *const pieces[] = {
		"",	   ";",	       "\n",	" 12",	    "</script>",   "<&\"'>",
		"\033[2J", "\xe2\x82", "\\",	"%s%n",	    "\t",	   "operator<",
		"([{<",	   "日本語",   "_[k]",	"]]>--",    "fwd",	   "bwd",
		"none",	   "markers",  "mpi",	"window",   "irq 7",	   "fixed",
		"auto",	   "taken",    "PID 1", "/libc.so", "unprobed-ns", "all processes",
	};
	GString *text = g_string_new(TAKE_ONE_OF(input, pieces));
	unsigned form = take_choice(input, 8);

	for (unsigned left = form == 0 ? take_choice(input, 16) : 0; left; left--)
		g_string_append_c(text, (char)take_number(input, 1));
	for (unsigned left = form == 1 ? take_choice(input, 8) : 0; left; left--)
		g_string_append_len(text, text->str, (gssize)text->len);
	return g_string_free(text, false);
}

GByteArray *add_seed(GPtrArray *seeds)
{
	g_ptr_array_add(seeds, g_byte_array_new());
	return seeds->pdata[seeds->len - 1];
}

void add_random_seeds(GPtrArray *seeds, guint count, size_t bytes)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (guint end = seeds->len + count; seeds->len < end;) {
		GByteArray *seed = add_seed(seeds);

		while (seed->len < bytes)
			put_number(seed, g_rand_int(random), 1);
		if (!fuzz_target.run(&(struct fuzz_input){ seed->data, seed->len }))
			g_ptr_array_remove_index(seeds, seeds->len - 1);
	}
}

static void remove_scratch(void)
{
	g_autoptr(GDir) folder = g_dir_open(scratch, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		g_autofree char *path = g_build_filename(scratch, name, NULL);

		g_remove(path);
	}
	g_rmdir(scratch);
}

char *scratch_path(const char *name)
{
	if (!scratch) {
		scratch = g_dir_make_tmp("cprof-fuzz-XXXXXX", NULL);
		g_assert_nonnull(scratch);
		atexit(remove_scratch);
	}
	return g_build_filename(scratch, name, NULL);
}

/* A new file each time: a file system may flush one that is truncated and written again. */
void write_file(const char *path, const void *data, size_t bytes)
{
	g_remove(path);
	g_assert_true(g_file_set_contents_full(path, data, (gssize)bytes, G_FILE_SET_CONTENTS_NONE,
					       0600, NULL));
}

void check_error(const GError *error)
{
	g_assert_nonnull(error);
	if (!strstr(error->message, "; ") || strchr(error->message, '\n'))
		g_error("this is not one line of \"cause; remedy\": %s", error->message);
}
