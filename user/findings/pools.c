#include "findings/pools.h"

#include <string.h>

#include "account/roles.h"
#include "findings/wording.h"

/* Any other pool is named by the function or the library in which its threads start. */
static const struct known_pool {
	const char *sign; /* in the name of that function or of its file */
	struct pool pool;
} known_pools[] = {
	{ "libgomp", { .name = "of OpenMP", .setting = "OMP_NUM_THREADS" } },
	{ "libomp", { .name = "of OpenMP", .setting = "OMP_NUM_THREADS" } },
	{ "libiomp", { .name = "of OpenMP", .setting = "OMP_NUM_THREADS" } },
	{ "gomp_thread", { .name = "of OpenMP", .setting = "OMP_NUM_THREADS" } },
	{ "openblas",
	  { .name = "of OpenBLAS", .setting = "OPENBLAS_NUM_THREADS", .is_inner = true } },
	{ "blas_thread",
	  { .name = "of OpenBLAS", .setting = "OPENBLAS_NUM_THREADS", .is_inner = true } },
	{ "libmkl", { .name = "of MKL", .setting = "MKL_NUM_THREADS", .is_inner = true } },
	{ "libblis", { .name = "of BLIS", .setting = "BLIS_NUM_THREADS", .is_inner = true } },
	{ "numexpr", { .name = "of numexpr", .setting = "NUMEXPR_NUM_THREADS", .is_inner = true } },
	{ "libtbb", { .name = "of oneTBB" } },
	{ "libjulia", { .name = "of Julia", .setting = "JULIA_NUM_THREADS" } },
	{ "runtime.", { .name = "of Go", .setting = "GOMAXPROCS" } },
};

static struct pool pool_of(struct diagnosis *diagnosis, const struct thread_row *thread,
			   const struct role *role)
{
	const char *entry = role->entry ?: "", *module = role->entry_module ?: "";
	const char *slash = strrchr(module, '/'), *file = slash ? slash + 1 : module;

	for (size_t i = 0; i < G_N_ELEMENTS(known_pools); i++)
		if (g_str_has_prefix(entry, known_pools[i].sign) ||
		    strstr(module, known_pools[i].sign))
			return known_pools[i].pool;
	if (thread->tid == thread->pid || !role->entry)
		return (struct pool){ .name = diagnosis_format(diagnosis, "named %s",
							       short_name(diagnosis, thread->name)),
				      .is_main = thread->tid == thread->pid };
	if (*file && g_str_has_prefix(entry, file))
		return (struct pool){ .name = diagnosis_format(diagnosis, "of %s",
							       short_name(diagnosis, file)) };
	return (struct pool){ .name = diagnosis_format(diagnosis, "in %s",
						       short_name(diagnosis, entry)) };
}

static void count_thread(GArray *pools, struct pool pool)
{
	array_each(struct pool, known, pools)
		if (g_str_equal(known->name, pool.name) && known->is_main == pool.is_main) {
			known->threads++;
			return;
		}
	pool.threads = 1;
	g_array_append_val(pools, pool);
}

static int by_size(const void *first, const void *second)
{
	const struct pool *a = first, *b = second;

	return COMPARE(b->threads, a->threads) ?: COMPARE(a->is_main, b->is_main);
}

GArray *find_pools(struct analysis *analysis, const GPtrArray *threads)
{
	g_autofree struct role *roles = find_roles(analysis);
	GArray *pools = diagnosis_array(analysis->diagnosis, sizeof(struct pool));

	for (guint i = 0; i < threads->len; i++) {
		const struct job_thread *thread =
			((const struct thread_account *)threads->pdata[i])->thread;

		count_thread(pools,
			     pool_of(analysis->diagnosis, &thread->row, &roles[thread->index]));
	}
	g_array_sort(pools, by_size);
	return pools;
}
