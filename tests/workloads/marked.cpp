// A pair (see pair.h) with markers in a template and an inline function. Compiled a second time
// with -DSECOND_UNIT, it gives the linker copies of both to drop.
#include <cprof.h>

void work(long worker);

namespace solver
{
inline __attribute__((noinline)) void finish()
{
	cprof_arrive();
}

template <typename Number> struct Grid {
	static __attribute__((noinline)) void advance(long worker, Number step)
	{
		cprof_step(step);
		work(worker);
		finish();
	}
};
} // namespace solver

#ifdef SECOND_UNIT
void (*second_use)(long, long) = solver::Grid<long>::advance;
#else
#include "pair.h"

void work(long worker)
{
	do_share(worker);
}

int main(int argc, char **argv)
{
	return run_pair(argc, argv, [](long worker, long step) {
		solver::Grid<long>::advance(worker, step);
		meet();
	});
}
#endif
