/* canary locked|unlocked: a thread of a GLib pool and the main thread count in one variable. */
#include <glib.h>

static GMutex lock;
static int count;
static int turn; /* relaxed, so that it makes them take turns but orders nothing */

static void count_one(void *how, G_GNUC_UNUSED void *unused)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker =
		g_str_equal(how, "locked") ? g_mutex_locker_new(&lock) : NULL;

	count++;
	__atomic_store_n(&turn, 1, __ATOMIC_RELAXED);
}

int main(int argc, char **argv)
{
	GThreadPool *pool = g_thread_pool_new(count_one, NULL, 1, FALSE, NULL);

	g_thread_pool_push(pool, argv[argc - 1], NULL);
	while (!__atomic_load_n(&turn, __ATOMIC_RELAXED))
		g_usleep(1000);
	count_one(argv[argc - 1], NULL);
	g_thread_pool_free(pool, FALSE, TRUE);
	return count != 2;
}
