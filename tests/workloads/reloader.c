/*
 * reloader LIBRARY...
 *
 * Loads each library in turn, calls its `meet` and unloads it, again and again. Built with
 * -DPADDING_BYTES=N, this is such a library.
 */
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef PADDING_BYTES

#define TEXT(number) #number
#define PADDING(bytes) __asm__(".text; .skip " TEXT(bytes) ", 0xcc")

PADDING(PADDING_BYTES);

int meet(pthread_barrier_t *barrier)
{
	return pthread_barrier_wait(barrier) != 0;
}

#else

int main(int argc, char **argv)
{
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, 1);
	for (int turn = 0; turn < 3000; turn++) {
		void *library = dlopen(argv[1 + turn % (argc - 1)], RTLD_NOW);

		if (!library)
			errx(1, "%s", dlerror());
		((int (*)(pthread_barrier_t *))dlsym(library, "meet"))(&barrier);
		dlclose(library);
		sleep_ns(100 * NS_PER_US);
		pthread_barrier_wait(&barrier);
	}
	return 0;
}

#endif
