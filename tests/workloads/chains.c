/*
 * chains SCENE [park]: stays in one known chain of calls, spinning or parked at its end.
 * Its functions begin with `my_`, which tells them from the C library's in a static build too.
 * Build it with -fno-inline -fno-optimize-sibling-calls, so that each call has a frame.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define OTHER_STACK_BYTES (256 << 10)
#define ARRAY_BYTES 100000
#define DEPTH 1000

static volatile bool forever = true;
static volatile int sink = 40;
static bool parks;

void my_ready(void)
{
	if (write(STDOUT_FILENO, "ready\n", 6) != 6)
		_exit(1);
}

void my_spin(void)
{
	my_ready();
	while (forever)
		if (parks)
			pause();
}

int my_compare(const void *a, const void *b)
{
	for (int i = 0; i < 4; i++)
		sink++;
	if (parks)
		my_spin();
	return *(const int *)a - *(const int *)b;
}

void my_callback(void)
{
	int numbers[200];

	if (!parks)
		my_ready();
	while (forever) {
		for (int i = 0; i < 200; i++)
			numbers[i] = i * 7919 % 211;
		qsort(numbers, 200, sizeof(*numbers), my_compare);
	}
}

void my_vdso(void)
{
	struct timespec now;

	my_ready();
	while (forever)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

void my_syscall(void)
{
	my_ready();
	while (forever)
		getppid();
}

/* Little but a prologue and an epilogue. */
void my_saver(void)
{
#ifdef __x86_64__
	__asm__ volatile("" ::: "rbx", "r12", "r13", "r14", "r15");
#else
	__asm__ volatile("" ::: "x19", "x20", "x21", "x22", "x30");
#endif
}

void my_prologue(void)
{
	my_ready();
	while (forever)
		my_saver();
}

void my_inner_handler(int number)
{
	sink = number;
	my_spin();
}

void my_outer_handler(int number)
{
	sink = number;
	raise(SIGUSR2);
}

void my_brief_handler(int number)
{
	sink = number;
}

void my_handle(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

void my_signals(void)
{
	my_handle(SIGUSR1, my_outer_handler, 0);
	my_handle(SIGUSR2, my_inner_handler, 0);
	raise(SIGUSR1);
}

/* Samples land in the kernel as it builds and removes signal frames. */
void my_storm(void)
{
	my_handle(SIGUSR1, my_brief_handler, 0);
	my_ready();
	while (forever)
		raise(SIGUSR1);
}

/* The interrupted address is the function's first: one byte less would name its neighbour. */
void my_trap(void)
{
	__builtin_trap();
}

void my_fault(void)
{
	my_handle(SIGILL, my_inner_handler, 0);
	my_handle(SIGTRAP, my_inner_handler, 0);
	my_trap();
}

_Noreturn void my_endless(void)
{
	for (;;)
		my_spin();
}

void my_noreturn(void)
{
	my_endless();
}

void my_realigned(void (*next)(void))
{
	volatile char aligned[64] __attribute__((aligned(256)));
	volatile char *sized = alloca(sink % 64 + 64);

	aligned[0] = sized[0] = 1;
	next();
	sized[0] = aligned[0];
}

void my_alloca(void)
{
	my_ready();
	while (forever)
		my_realigned(parks ? my_spin : my_saver);
}

void my_descend(int depth)
{
	if (depth > 1)
		my_descend(depth - 1);
	else
		my_spin();
	sink++;
}

void my_recursion(void)
{
	my_descend(DEPTH);
}

/* Most of the array's pages are never touched, and so are absent. */
void my_array(int depth)
{
	volatile char array[ARRAY_BYTES];

	array[sink] = 1;
	if (depth > 1)
		my_array(depth - 1);
	else
		my_spin();
	sink = (unsigned char)array[sink];
}

void my_arrays(void)
{
	my_array(3);
}

void *my_worker(void *unused)
{
	my_callback();
	return unused;
}

void my_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, my_worker, NULL);
	pthread_join(thread, NULL);
}

void my_altstack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES },
		    NULL);
	my_handle(SIGUSR1, my_inner_handler, SA_ONSTACK);
	raise(SIGUSR1);
}

#ifdef __GLIBC__
void my_fiber(void)
{
	static ucontext_t home, fiber;

	getcontext(&fiber);
	fiber.uc_stack =
		(stack_t){ .ss_sp = malloc(OTHER_STACK_BYTES), .ss_size = OTHER_STACK_BYTES };
	/* The fiber starts with this function's frame pointer, but is not called by it. */
	makecontext(&fiber, my_callback, 0);
	swapcontext(&home, &fiber);
}
#endif

#ifdef WITH_ASSEMBLY
void my_by_expression(void (*next)(void));
void my_undescribed(void (*next)(void));
void my_stay_in_plt(void);

void my_plt(void)
{
	my_ready();
	my_stay_in_plt();
}

void my_expression(void)
{
	my_ready();
	while (forever)
		my_by_expression(parks ? my_spin : my_saver);
}

/* Its frame pointer is still in the register while its callee runs. */
void my_framed(void)
{
	volatile char *sized = alloca(sink);

	sized[0] = 1;
	my_undescribed(my_spin);
}

void my_bare(void)
{
	my_framed();
}
#endif

static const struct scene {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "callback", my_callback },	 { "vdso", my_vdso },	      { "syscall", my_syscall },
	{ "prologue", my_prologue },	 { "signals", my_signals },   { "storm", my_storm },
	{ "fault", my_fault },		 { "noreturn", my_noreturn }, { "alloca", my_alloca },
	{ "recursion", my_recursion },	 { "arrays", my_arrays },     { "thread", my_thread },
	{ "altstack", my_altstack },
#ifdef __GLIBC__
	{ "fiber", my_fiber },
#endif
#ifdef WITH_ASSEMBLY
	{ "expression", my_expression }, { "bare", my_bare },	      { "plt", my_plt },
#endif
};

int main(int argc, char **argv)
{
	parks = argc > 2;
	for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++)
		if (strcmp(argv[1], scenes[i].name) == 0)
			scenes[i].play();
	return 2;
}
