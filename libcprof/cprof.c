/* The markers of cprof.h as functions, for other languages. Parentheses hold off the macros. */
#include <cprof.h>

void(cprof_step)(uint64_t number)
{
	cprof_step(number);
}

void(cprof_arrive)(void)
{
	cprof_arrive();
}
