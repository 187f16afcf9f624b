/* Two threads hand a byte to and fro through pipes. Prints a line after each unit of work. */
#include <pthread.h>

#include "workload.h"

#define TRIPS_PER_UNIT 10000

static int there[2], back[2];

FRAME void pass(int from, int to)
{
	char byte;

	if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
		err(1, "cannot pass the byte on");
}

static void *echo(void *unused)
{
	for (;;)
		pass(there[0], back[1]);
	return unused;
}

int main(void)
{
	pthread_t thread;

	if (pipe(there) || pipe(back) || write(back[1], "", 1) != 1 ||
	    pthread_create(&thread, NULL, echo, NULL))
		err(1, "cannot start");
	for (;;) {
		for (int i = 0; i < TRIPS_PER_UNIT; i++)
			pass(back[0], there[1]);
		puts("");
		fflush(stdout);
	}
}
