/* Runs a target under libFuzzer. Its seeds go into the folder that CPROF_FUZZ_CORPUS names. */
#include "fuzz.h"

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
	g_autoptr(GPtrArray) seeds =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
	const char *corpus = g_getenv("CPROF_FUZZ_CORPUS");

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	fuzz_target.set_up(seeds);
	for (guint i = 0; corpus && i < seeds->len; i++) {
		g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);
		const GByteArray *seed = seeds->pdata[i];

		write_file(path, seed->data, seed->len);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	fuzz_target.run(&(struct fuzz_input){ data, bytes });
	return 0;
}
