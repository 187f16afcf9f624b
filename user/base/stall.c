#include "base/stall.h"

#define FURTHER_STALL_NS (100 * NS_PER_MS)

/* Shared with the thread that reads, which outlives our interest if it hangs. */
struct reading {
	char *path;
	GMutex lock;
	GCond finished;
	char *text;
	size_t bytes;
	bool done;
};

/* The paths whose reading has been given up, and still hangs. */
static GHashTable *hanging;
static GMutex hanging_lock;

static void reading_clear(void *data)
{
	struct reading *reading = data;

	g_free(reading->path);
	g_mutex_clear(&reading->lock);
	g_cond_clear(&reading->finished);
	g_free(reading->text);
}

static bool is_hanging(const char *path)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hanging_lock);

	return hanging && g_hash_table_contains(hanging, path);
}

/* One dead server stalls many processes, and the waits for them must not add up. */
static int64_t patience_ns(void)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hanging_lock);

	return hanging && g_hash_table_size(hanging) ? FURTHER_STALL_NS : STALL_NS;
}

static void set_hanging(const char *path, bool hangs)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&hanging_lock);

	if (!hanging)
		hanging = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (hangs)
		g_hash_table_add(hanging, g_strdup(path));
	else
		g_hash_table_remove(hanging, path);
}

static void *read_file(void *data)
{
	struct reading *reading = data;
	char *text = NULL;
	gsize bytes = 0;

	g_file_get_contents(reading->path, &text, &bytes, NULL);
	g_mutex_lock(&reading->lock);
	reading->text = text;
	reading->bytes = bytes;
	reading->done = true;
	set_hanging(reading->path, false);
	g_cond_signal(&reading->finished);
	g_mutex_unlock(&reading->lock);
	g_atomic_rc_box_release_full(reading, reading_clear);
	return NULL;
}

static char *await_text(struct reading *reading, size_t *bytes, bool *stalled)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reading->lock);
	int64_t until_us = g_get_monotonic_time() + patience_ns() / NS_PER_US;

	while (!reading->done && g_cond_wait_until(&reading->finished, &reading->lock, until_us))
		continue;
	*stalled = !reading->done;
	if (*stalled)
		set_hanging(reading->path, true);
	if (bytes)
		*bytes = reading->bytes;
	return g_steal_pointer(&reading->text);
}

char *read_unless_stalled(uint32_t tid, const char *name, size_t *bytes, bool *stalled)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", tid, name);

	*stalled = is_hanging(path);
	if (*stalled)
		return NULL;
	struct reading *reading = g_atomic_rc_box_new0(struct reading);

	reading->path = g_steal_pointer(&path);
	g_mutex_init(&reading->lock);
	g_cond_init(&reading->finished);
	GThread *thread =
		g_thread_try_new("cprof-bpf", read_file, g_atomic_rc_box_acquire(reading), NULL);

	if (thread)
		g_thread_unref(thread);
	else
		read_file(reading);
	char *text = await_text(reading, bytes, stalled);

	g_atomic_rc_box_release_full(reading, reading_clear);
	if (*stalled)
		warn_once(
			"the memory of process %u cannot be looked at, as behind a page fault that "
			"hangs on NFS or FUSE; until it goes on, its code may have no names",
			tid);
	return text;
}

bool memory_is_stalled(uint32_t tid)
{
	bool stalled;

	g_free(read_unless_stalled(tid, "cmdline", NULL, &stalled));
	return stalled;
}
