#include "engine/runtime_table.h"

#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/jit/jit.h"
#include "runtimes/julia/julia.h"
#include "runtimes/libraries/libraries.h"
#include "runtimes/openmp/openmp.h"
#include "runtimes/python/python.h"
#include "runtimes/v8/v8.h"

const struct runtime *const runtime_table[] = {
	&python_runtime,
	&go_runtime,
	&hotspot_runtime,
	&v8_runtime,
	&julia_runtime,
	&openmp_runtime,
	&mpi_runtime,
	&accelerator_runtime,
	&thread_pool_runtime,
	&system_runtime,
	&jit_runtime, /* it takes all generated code, so those that know their own go before it */
	NULL,
};
