/*
 * A program or library whose busy function is named by -DNAME, so that builds differ in little
 * else. It takes the name as its thread's too, which tells a test what each sample should show.
 *
 *   twin MS [PROGRAM ARGUMENT...]   works, then becomes the program
 *   twin thread MS                  works in a thread, after the main one has ended
 *   twin load MS LIBRARY...         loads, runs and unloads each in turn
 *   twin as PID MS PROGRAM...       runs each in turn under that PID
 *   twin memfd PROGRAM ARGUMENT...  becomes a copy of the program that has no path
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "workload.h"

#define QUOTE(word) #word
#define TEXT_OF(macro) QUOTE(macro)

#ifndef NAME
#define NAME alpha
#endif

FRAME static void NAME(void)
{
	burn(500000);
}

FRAME void work(long cpu_ms)
{
	long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ms * NS_PER_MS;

	prctl(PR_SET_NAME, TEXT_OF(NAME));
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		NAME();
	prctl(PR_SET_NAME, "between");
}

static pthread_t main_thread;

FRAME static void *survive(void *cpu_ms)
{
	pthread_join(main_thread, NULL);
	say_ready();
	work(number(cpu_ms));
	return NULL;
}

NO_FRAME void run_library(const char *path, long cpu_ms)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		errx(1, "%s", dlerror());
	void (*its_work)(long) = dlsym(library, "work");

	printf("at %p\n", its_work);
	its_work(cpu_ms);
	dlclose(library);
}

static void become_copy(char **argv)
{
	int copy = memfd_create("copy", MFD_CLOEXEC);

	if (sendfile(copy, open(argv[0], O_RDONLY), NULL, INT32_MAX) > 0)
		fexecve(copy, argv, environ);
	err(1, "cannot run a copy of %s", argv[0]);
}

static void run_as(pid_t pid, const char *program, const char *cpu_ms)
{
	struct clone_args how = { .exit_signal = SIGCHLD,
				  .set_tid = (uintptr_t)&pid,
				  .set_tid_size = 1 };

	if (syscall(SYS_clone3, &how, sizeof(how)) == 0)
		_exit(execl(program, program, cpu_ms, NULL));
	if (wait(NULL) != pid)
		err(1, "cannot run %s as PID %d", program, pid);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (strcmp(argv[1], "memfd") == 0)
		become_copy(argv + 2);
	if (strcmp(argv[1], "thread") == 0) {
		main_thread = pthread_self();
		pthread_create(&thread, NULL, survive, argv[2]);
		pthread_exit(NULL);
	}
	if (strcmp(argv[1], "as") == 0) {
		for (int i = 4; i < argc; i++)
			run_as((pid_t)number(argv[2]), argv[i], argv[3]);
		return 0;
	}
	if (strcmp(argv[1], "load") == 0) {
		for (int i = 3; i < argc; i++)
			run_library(argv[i], number(argv[2]));
		return 0;
	}
	say_ready();
	work(number(argv[1]));
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
