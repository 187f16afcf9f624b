/*
 * A loop with fragments and a gauge. It stalls whenever it has used up what was prefetched.
 *
 *   cc -O2 -Iinclude examples/loader.c -o loader
 *   sudo build/cprof-bpf --by fragment -o loader.folded -- ./loader
 */
#include <cprof.h>
#include <unistd.h>

#define BATCH_BYTES 4096

static void run(const char *name, int microbatch)
{
	cprof_fragment_begin(name, 0, microbatch);
	for (volatile int cell = 0; cell < 500000; cell++)
		;
	cprof_fragment_end();
}

int main(void)
{
	int prefetched_bytes = 0;

	for (int step = 1; step <= 100; step++) {
		cprof_step(step);
		cprof_gauge("iter_prefetched_bytes", "train", prefetched_bytes);
		if (!prefetched_bytes) {
			usleep(30000);
			prefetched_bytes = 4 * BATCH_BYTES;
		}
		prefetched_bytes -= BATCH_BYTES;
		for (int microbatch = 0; microbatch < 2; microbatch++) {
			run("fwd", microbatch);
			run("bwd", microbatch);
		}
	}
	return 0;
}
