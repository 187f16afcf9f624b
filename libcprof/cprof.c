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

void(cprof_fragment_begin)(const char *name, int32_t stage, int32_t microbatch)
{
	cprof_fragment_begin(name, stage, microbatch);
}

void(cprof_fragment_end)(void)
{
	cprof_fragment_end();
}

void(cprof_gauge)(const char *name, const char *label, int64_t value)
{
	cprof_gauge(name, label, value);
}
