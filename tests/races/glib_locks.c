/*
 * GLib locks with futexes and atomics of its own, which ThreadSanitizer does not see. So the build
 * for races links GLib's archive, and the linker sends these calls here, GLib's own included. Its
 * queues and pools are made of them.
 */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* NOLINTBEGIN: the linker chooses these names */
#define WRAP(type, name, ...)                                                                      \
	type __real_##name(__VA_ARGS__);                                                           \
	type __wrap_##name(__VA_ARGS__)

WRAP(void, g_mutex_lock, GMutex *mutex)
{
	__real_g_mutex_lock(mutex);
	__tsan_acquire(mutex);
}

WRAP(void, g_mutex_unlock, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_mutex_unlock(mutex);
}

WRAP(void, g_cond_wait, GCond *cond, GMutex *mutex)
{
	__tsan_release(mutex);
	__real_g_cond_wait(cond, mutex);
	__tsan_acquire(mutex);
}

WRAP(gboolean, g_cond_wait_until, GCond *cond, GMutex *mutex, gint64 until_us)
{
	__tsan_release(mutex);
	gboolean woken = __real_g_cond_wait_until(cond, mutex, until_us);

	__tsan_acquire(mutex);
	return woken;
}

WRAP(gboolean, g_atomic_ref_count_dec, gatomicrefcount *count)
{
	__tsan_release(count);
	gboolean last = __real_g_atomic_ref_count_dec(count);

	if (last)
		__tsan_acquire(count);
	return last;
}

WRAP(void, g_once_init_leave, volatile void *location, gsize result)
{
	__tsan_release((void *)location);
	__real_g_once_init_leave(location, result);
}

WRAP(gpointer, g_once_impl, GOnce *once, GThreadFunc function, gpointer argument)
{
	gpointer result = __real_g_once_impl(once, function, argument);

	__tsan_release((void *)&once->status);
	return result;
}
/* NOLINTEND */

/* GLib guards this answer with an inlined atomic that no wrapper reaches, so it is made early. */
__attribute__((constructor)) static void ask_before_any_thread(void)
{
	g_get_tmp_dir();
}
