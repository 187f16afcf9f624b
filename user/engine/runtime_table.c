#include "engine/runtime_table.h"

#include "runtimes/go/go.h"
#include "runtimes/libraries/libraries.h"
#include "runtimes/openmp/openmp.h"
#include "runtimes/perf_map/perf_map.h"
#include "runtimes/python/python.h"

const struct runtime *const runtime_table[] = {
	&python_runtime,
	&go_runtime,
	&openmp_runtime,
	&mpi_runtime,
	&accelerator_runtime,
	&thread_pool_runtime,
	&system_runtime,
	&perf_map_runtime, /* it has only names, so those that can unwind go before it */
	NULL,
};
