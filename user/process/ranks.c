#include "process/ranks.h"

#include <string.h>

#include "base/stall.h"
#include "process/procfs.h"

#define MAX_WRAPPERS 16
#define MAX_RANK 99999999

/*
 * The first that is set holds, since mpirun may run within srun. The last two are also set for
 * programs that are alone, so they count only in a job of some size.
 */
static const struct {
	const char *rank, *size;
} variables[] = {
	{ .rank = "PMIX_RANK" },
	{ .rank = "PMI_RANK" },
	{ .rank = "OMPI_COMM_WORLD_RANK" },
	{ .rank = "RANK", .size = "WORLD_SIZE" },
	{ .rank = "SLURM_PROCID", .size = "SLURM_STEP_NUM_TASKS" },
};

struct rank {
	int64_t number; /* or -1 */
	size_t variable;
};

/* -1 unless the variable is there, and a number. */
static int64_t number_in(const char *text, size_t length, const char *name)
{
	gint64 number = -1;

	for (const char *at = text; at && at < text + length; at += strlen(at) + 1)
		if (g_str_has_prefix(at, name) && at[strlen(name)] == '=')
			g_ascii_string_to_signed(at + strlen(name) + 1, 10, 0, MAX_RANK, &number,
						 NULL);
	return number;
}

static struct rank read_rank(uint32_t pid)
{
	size_t length = 0;
	bool stalled;
	g_autofree char *text = read_unless_stalled(pid, "environ", &length, &stalled);

	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
		int64_t number = number_in(text, length, variables[i].rank);

		if (number >= 0 &&
		    (!variables[i].size || number_in(text, length, variables[i].size) > 1))
			return (struct rank){ .number = number, .variable = i };
	}
	return (struct rank){ .number = -1 };
}

const char *rank_of(uint32_t pid)
{
	struct rank rank = read_rank(pid);
	g_autofree char *text = rank.number < 0 ? NULL : g_strdup_printf("%" PRId64, rank.number);

	return g_intern_string(text);
}

uint32_t launcher_of(uint32_t pid)
{
	struct rank own = read_rank(pid), above = own;

	for (int i = 0; i < MAX_WRAPPERS && above.number >= 0 && above.variable == own.variable;
	     i++) {
		pid = procfs_parent(pid);
		above = read_rank(pid);
	}
	return MAX(pid, 1);
}
