/* A 32-bit x86 program that needs no 32-bit C library: build it with -m32 -nostdlib -static. */
static volatile int forever = 1;

void my_spin(void)
{
	int call = 4; /* write */

	__asm__ volatile("int $0x80" : "+a"(call) : "b"(1), "c"("ready\n"), "d"(6) : "memory");
	while (forever)
		;
}

void my_outer(void)
{
	my_spin();
}

void _start(void)
{
	my_outer();
}
