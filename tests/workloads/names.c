/* A known chain of calls, some inlined, that ends in a loop of one line. */
#include "workload.h"

/* Too far from `.text` for one segment, when a test places it so. */
#ifdef FAR
#define PLACE __attribute__((section(".far")))
#else
#define PLACE
#endif

#ifdef __x86_64__
#define JUMP "jmp"
#else
#define JUMP "b"
#endif

NO_FRAME void innermost(void)
{
	__asm__ volatile("1: " JUMP " 1b"); /* in innermost */
}

NO_FRAME void inner(void)
{
	innermost(); /* in inner */
}

FRAME void exported(void)
{
	say_ready();
}

PLACE FRAME static void hidden(void)
{
	inner(); /* in hidden */
}

NO_FRAME void between(void)
{
	hidden(); /* in between */
	__asm__ volatile("");
}

FRAME void outer(void)
{
	exported();
	between(); /* in outer */
}

#ifdef LIBRARY
void nothing(void)
{
}
#else
int main(void)
{
	outer(); /* in main */
	return 0;
}
#endif
