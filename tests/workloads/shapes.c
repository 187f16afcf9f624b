/* Parallel jobs that call no barrier function, on pthreads and processes. See shapes.h. */
#include <stdatomic.h>
#include <sys/wait.h>

#include "shapes.h"

#define POLL_NS (500 * NS_PER_US)
#define QUEUE_ITEMS 4

static pthread_t threads[MAX_WORKERS];

static void start_threads(long first, void *(*run)(void *))
{
	for (long i = first; i < job.workers; i++)
		if (pthread_create(&threads[i], NULL, run, (void *)i))
			errx(1, "cannot start a thread");
}

static void join_threads(long first)
{
	for (long i = first; i < job.workers; i++)
		pthread_join(threads[i], NULL);
}

static struct {
	pthread_mutex_t mutex;
	pthread_cond_t posted, drained;
	long round, queued;
	atomic_long unfinished;
} pool = {
	.mutex = PTHREAD_MUTEX_INITIALIZER,
	.posted = PTHREAD_COND_INITIALIZER,
	.drained = PTHREAD_COND_INITIALIZER,
};

static void *serve_pool(void *unused)
{
	for (pthread_mutex_lock(&pool.mutex);;) {
		while (!pool.queued)
			pthread_cond_wait(&pool.posted, &pool.mutex);
		long share = --pool.queued, round = pool.round;

		pthread_mutex_unlock(&pool.mutex);
		do_share(share, round);
		pthread_mutex_lock(&pool.mutex);
		if (--pool.unfinished == 0)
			pthread_cond_signal(&pool.drained);
	}
	return unused;
}

static void feed_pool(bool polls)
{
	start_threads(0, serve_pool);
	for (long round = 0; round < job.rounds; round++) {
		pthread_mutex_lock(&pool.mutex);
		pool.round = round;
		pool.unfinished = pool.queued = job.workers;
		pthread_cond_broadcast(&pool.posted);
		while (!polls && pool.unfinished)
			pthread_cond_wait(&pool.drained, &pool.mutex);
		pthread_mutex_unlock(&pool.mutex);
		while (pool.unfinished)
			sleep_ns(POLL_NS);
		end_round();
	}
}

static void run_pool(void)
{
	feed_pool(false);
}

static void run_polled(void)
{
	feed_pool(true);
}

/* Neither its name nor a pause instruction gives it away. */
FRAME static void meet(long round)
{
	static atomic_long arrivals;
	long all = (round + 1) * job.workers;

	arrivals++;
	while (arrivals < all)
		;
}

static void *work_and_meet(void *worker)
{
	for (long round = 0; round < job.rounds; round++) {
		do_share((long)worker, round);
		meet(round);
	}
	return NULL;
}

static void run_spin(void)
{
	start_threads(1, work_and_meet);
	work_and_meet(NULL);
	join_threads(1);
}

static long current_round;

static void *do_one_share(void *worker)
{
	do_share((long)worker, current_round);
	return NULL;
}

static void run_threads(void)
{
	for (; current_round < job.rounds; current_round++) {
		start_threads(0, do_one_share);
		join_threads(0);
		end_round();
	}
}

static void run_processes(void)
{
	for (long round = 0; round < job.rounds; round++) {
		for (long worker = 0; worker < job.workers; worker++) {
			pid_t child = fork();

			if (child < 0)
				err(1, "cannot fork");
			if (child == 0) {
				do_share(worker, round);
				_exit(0);
			}
		}
		while (wait(NULL) > 0)
			;
		end_round();
	}
}

/* The queue after each stage. Items are all alike, so only their number is kept. */
static struct queue {
	pthread_mutex_t mutex;
	pthread_cond_t changed;
	long items;
} queues[MAX_WORKERS];

FRAME static void change_queue(struct queue *queue, long by)
{
	pthread_mutex_lock(&queue->mutex);
	while (queue->items + by < 0 || queue->items + by > QUEUE_ITEMS)
		pthread_cond_wait(&queue->changed, &queue->mutex);
	queue->items += by;
	pthread_cond_signal(&queue->changed);
	pthread_mutex_unlock(&queue->mutex);
	__asm__ volatile("");
}

FRAME static void check_item(void)
{
	work(COMMON_UNITS * job.unit_iterations / 2);
}

FRAME static void store_item(void)
{
	work(COMMON_UNITS * job.unit_iterations / 2);
}

/* Any code of the slowest stage is worth mending, so that stage has no common_work(). */
static void *run_stage(void *index)
{
	long stage = (long)index;

	for (long item = 0; item < job.rounds; item++) {
		if (stage > 0)
			change_queue(&queues[stage - 1], -1);
		if (stage == job.workers / 2) {
			check_item();
			if (job.late)
				extra_work();
			store_item();
		} else {
			do_share(stage, item);
		}
		if (stage < job.workers - 1)
			change_queue(&queues[stage], 1);
	}
	return NULL;
}

static void run_stages(void)
{
	for (long i = 0; i < job.workers; i++) {
		pthread_mutex_init(&queues[i].mutex, NULL);
		pthread_cond_init(&queues[i].changed, NULL);
	}
	start_threads(0, run_stage);
	join_threads(0);
}

/* One job of shapes.mk. */
static void run_alone(void)
{
	common_work(COMMON_UNITS * job.unit_iterations);
	for (long round = 0; job.late && round < job.rounds; round++)
		extra_work();
}

int main(int argc, char **argv)
{
	static const struct shape shapes[] = {
		{ .name = "pool", .run = run_pool },
		{ .name = "polled", .run = run_polled },
		{ .name = "spin", .run = run_spin },
		{ .name = "threads", .run = run_threads },
		{ .name = "processes", .run = run_processes },
		{ .name = "stages", .run = run_stages },
		{ .name = "alone", .run = run_alone },
	};

	return run_shape(argc, argv, shapes, sizeof(shapes) / sizeof(*shapes));
}
