/* Calls names.c as a library: `outer` once, or with an argument `nothing` without end. */
#include "workload.h"

void outer(void);
void nothing(void);

int main(int argc, __attribute__((unused)) char **argv)
{
	if (argc == 1)
		outer();
	say_ready();
	for (;;)
		nothing();
}
