/* Two threads count upwards, and each spells its number in its stack: a frame for each bit. */
#include <pthread.h>
#include <stdio.h>

#define BITS 32
#define DWELL_ROUNDS 2000

void my_zero(int bits);
void my_one(int bits);

static inline __attribute__((always_inline)) void branch(int bits)
{
	if (bits == 0) {
		for (volatile int i = 0; i < DWELL_ROUNDS; i++)
			;
		return;
	}
	my_zero(bits - 1);
	my_one(bits - 1);
}

void my_zero(int bits)
{
	branch(bits);
}

void my_one(int bits)
{
	branch(bits);
}

void *my_second(void *unused)
{
	branch(BITS);
	return unused;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, my_second, NULL);
	puts("ready");
	fflush(stdout);
	branch(BITS);
	return 0;
}
