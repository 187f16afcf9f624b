/* A pair (see pair.h) with every kind of mark. -DNO_ARRIVE and -DCPROF_DISABLE take ours out. */
#include "pair.h"

#include <cprof.h>
#include <sys/sdt.h>

FRAME void advance(long worker, long step)
{
	DTRACE_PROBE(solver, iteration);
	cprof_step(step);
	do_share(worker);
#ifndef NO_ARRIVE
	cprof_arrive();
#endif
	meet();
}

/* The linker may drop this function and keep its note. */
void never_called(void)
{
	cprof_step(0);
}

int main(int argc, char **argv)
{
	return run_pair(argc, argv, advance);
}
