/*
 * Small loops, some of which wait and some of which work. Each runs for a while under its own name
 * as the thread's, so that a test needs no symbols.
 */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "workload.h"

#define LOOP_US 50000
#define ITEMS 4096

#ifdef __x86_64__
#define PAUSE() __builtin_ia32_pause()
#else
#define PAUSE() __asm__ volatile("yield")
#endif

static volatile sig_atomic_t stop;
static int taken;
static pthread_spinlock_t spin_lock;
static volatile long sink;
static long numbers[ITEMS], shared;
static char text[ITEMS];
static void *volatile ring[ITEMS];

/* It stands for the thread that the others wait for. */
static void release(__attribute__((unused)) int signal)
{
	stop = 1;
	__atomic_store_n(&taken, 0, __ATOMIC_RELEASE);
	pthread_spin_unlock(&spin_lock); /* NOLINT: it is one store */
}

FRAME static void reload(void)
{
	while (!stop)
		;
}

FRAME static void pause_counting(void)
{
	while (!stop) {
		sink++;
		PAUSE();
	}
}

FRAME static void back_off(void)
{
	for (int delay = 1; !stop; delay = delay < 64 ? 2 * delay : delay)
		for (int i = 0; i < delay; i++)
			PAUSE();
}

FRAME static void yield(void)
{
	while (!stop)
		sched_yield();
}

FRAME static void poll_asleep(void)
{
	while (!stop)
		usleep(2000);
}

FRAME static void lock_by_flag(void)
{
	while (__atomic_exchange_n(&taken, 1, __ATOMIC_ACQUIRE))
		while (__atomic_load_n(&taken, __ATOMIC_RELAXED))
			;
}

FRAME static void lock_and_yield(void)
{
	while (__atomic_exchange_n(&taken, 1, __ATOMIC_ACQUIRE))
		sched_yield();
}

FRAME static void lock_by_libc(void)
{
	pthread_spin_lock(&spin_lock);
}

FRAME static void measure_text(void)
{
	while (!stop) {
		const volatile char *end = text;

		while (*end)
			end++;
		sink = end - text;
	}
}

FRAME static void sum(void)
{
	while (!stop) {
		long total = 0;

		for (int i = 0; i < ITEMS; i++)
			total += numbers[i];
		numbers[0] = total;
	}
}

FRAME static void count_in_memory(void)
{
	while (!stop)
		sink++;
}

FRAME static void count(void)
{
	long turns = 0;

	while (!stop)
		turns++;
	sink = turns;
}

FRAME static void chase(void)
{
	for (void *volatile *at = ring; !stop;)
		at = *at;
}

FRAME static void read_clock(void)
{
	long end_ns = clock_ns(CLOCK_MONOTONIC) + LOOP_US * NS_PER_US;

	while (clock_ns(CLOCK_MONOTONIC) < end_ns)
		;
}

FRAME static void update(void)
{
	while (!stop) {
		long old = __atomic_load_n(&shared, __ATOMIC_RELAXED);

		while (!__atomic_compare_exchange_n(&shared, &old, 3 * old + 1, true,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			;
	}
}

/* Work with a wait inside it, which never has to wait. */
FRAME static void consume(void)
{
	for (unsigned i = 0; !stop; i++) {
		while (__atomic_load_n(&shared, __ATOMIC_RELAXED) == -1)
			PAUSE();
		sink = sink / (i | 1) + numbers[i % ITEMS];
	}
}

FRAME static void sleep_turns(void)
{
	for (int i = 0; i < LOOP_US / 2000; i++)
		usleep(2000);
}

#define LOOP(function)                                                                             \
	{                                                                                          \
		.name = #function, .run = (function)                                               \
	}

int main(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} loops[] = {
		LOOP(reload),	       LOOP(pause_counting),
		LOOP(back_off),	       LOOP(yield),
		LOOP(poll_asleep),     LOOP(lock_by_flag),
		LOOP(lock_and_yield),  LOOP(lock_by_libc),
		LOOP(measure_text),    LOOP(sum),
		LOOP(count_in_memory), LOOP(count),
		LOOP(chase),	       LOOP(read_clock),
		LOOP(update),	       LOOP(consume),
		LOOP(sleep_turns),
	};

	for (int i = 0; i < ITEMS; i++) {
		text[i] = i + 1 < ITEMS ? 'a' : '\0';
		ring[i] = (void *)&ring[(i + 67) % ITEMS];
	}
	if (signal(SIGALRM, release) == SIG_ERR)
		err(1, "cannot handle the timer");
	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_sec = 0 }, NULL);
		pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE);
		pthread_spin_lock(&spin_lock);
		stop = 0;
		taken = 1;
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = LOOP_US }, NULL);
		prctl(PR_SET_NAME, loops[i].name);
		loops[i].run();
		prctl(PR_SET_NAME, "loops");
	}
}
