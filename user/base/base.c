#include "base/base.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clean.h"

/* A machine full of broken files must not bury other warnings, nor grow a server's memory. */
#define MAX_WARNINGS 10

#define CLEAR_LINE "\r\033[K"

static GMutex stderr_lock;
static bool status_shown;

#define FORMAT_ARGUMENTS(text, format)                                                             \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	g_autofree char *(text) = g_strdup_vprintf(format, arguments);                             \
	va_end(arguments)

bool fail(GError **error, const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	g_set_error_literal(error, CPROF_ERROR, CPROF_ERROR_FAILED, text);
	return false;
}

bool fail_usage(GError **error, const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	g_set_error_literal(error, CPROF_ERROR, CPROF_ERROR_USAGE, text);
	return false;
}

void tell(const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	g_autofree char *clean = text_clean(text, -1);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stderr_lock);

	fprintf(stderr, "%scprof-bpf: %s\n", status_shown ? CLEAR_LINE : "", clean);
	status_shown = false;
}

void warn_once(const char *format, ...)
{
	static GMutex lock;
	static GHashTable *said_by_format;
	FORMAT_ARGUMENTS(text, format);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	if (!said_by_format)
		said_by_format = g_hash_table_new(NULL, NULL);
	GHashTable *said = g_hash_table_lookup(said_by_format, format);

	if (!said) {
		said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		g_hash_table_insert(said_by_format, (void *)format, said);
	}
	if (g_hash_table_size(said) >= MAX_WARNINGS || !g_hash_table_add(said, g_strdup(text)))
		return;
	tell("warning: %s", text);
	if (g_hash_table_size(said) == MAX_WARNINGS)
		tell("further warnings of that kind are not shown");
}

void show_status(const char *text)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stderr_lock);

	if (text || status_shown)
		fprintf(stderr, CLEAR_LINE "%s\r", text ? text : "");
	status_shown = text != NULL;
}

static int64_t read_time_namespace_offset_ns(void)
{
	g_autofree char *text = NULL;
	char *rest;

	if (!g_file_get_contents("/proc/self/timens_offsets", &text, NULL, NULL) ||
	    !g_str_has_prefix(text, "monotonic"))
		return 0;
	int64_t seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);

	return seconds * NS_PER_S + g_ascii_strtoll(rest, NULL, 10);
}

int64_t now_ns(void)
{
	static gsize known;
	static int64_t offset_ns;
	struct timespec now;

	if (g_once_init_enter(&known)) {
		offset_ns = read_time_namespace_offset_ns();
		g_once_init_leave(&known, 1);
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec - offset_ns;
}

static int64_t used_ns(clockid_t clock)
{
	struct timespec used;

	clock_gettime(clock, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

int64_t ns_until(int64_t time_ns)
{
	int64_t left_ns = time_ns - now_ns();

	return MAX(left_ns, 0);
}

int64_t own_cpu_ns(void)
{
	return used_ns(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t thread_cpu_ns(void)
{
	return used_ns(CLOCK_THREAD_CPUTIME_ID);
}

void close_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* GLib's own hash folds the halves together, so that pairs of small numbers collide. */
static guint hash_key(gconstpointer key)
{
	return keyed_hash(*(const int64_t *)key);
}

GHashTable *keyed_table(GDestroyNotify destroy)
{
	return g_hash_table_new_full(hash_key, g_int64_equal, destroy, NULL);
}

void *keyed_find(GHashTable *table, int64_t key)
{
	return g_hash_table_lookup(table, &key);
}

void *keyed_get(GHashTable *table, int64_t key, size_t value_bytes)
{
	int64_t *value = keyed_find(table, key);

	if (!value) {
		value = g_malloc0(value_bytes);
		*value = key;
		g_hash_table_add(table, value);
	}
	return value;
}

void keyed_remove(GHashTable *table, int64_t key)
{
	g_hash_table_remove(table, &key);
}
