/* What nearly every file needs: GLib, errors, warnings, units and two loop macros. */
#pragma once

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

#define CPROF_ERROR g_quark_from_static_string("cprof-bpf")

enum cprof_error {
	CPROF_ERROR_FAILED,
	CPROF_ERROR_USAGE,
};

/*
 * Both set *error to one line, "cause; remedy", and return false. Errors travel up to main(),
 * which alone prints them.
 */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints one line to standard error, cleaned of control bytes. Callable from any thread. */
void tell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Like tell(), with "warning: " before it. Says each text once, and few of one format. */
void warn_once(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Rewrites the last line of a terminal, which tell() then clears. NULL removes the line. */
void show_status(const char *text);

/* CLOCK_MONOTONIC as the kernel stamps its records, even inside a time namespace. */
int64_t now_ns(void);

/* Never negative. MAX around now_ns() can be, since it reads the clock twice. */
int64_t ns_until(int64_t time_ns);

/* The CPU time that all our threads have used. */
int64_t own_cpu_ns(void);

/* That of the calling thread. */
int64_t thread_cpu_ns(void);

void close_fd(const int *fd);
#define auto_close __attribute__((cleanup(close_fd)))

/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name cannot be bracketed */

/* Visits a GArray of `type` by pointer. The array must not grow meanwhile. */
#define array_each(type, item, array)                                                              \
	for (type *item = (type *)(void *)(array)->data;                                           \
	     item && item < (type *)(void *)(array)->data + (array)->len; item++)

/* Visits the values of a GHashTable, which are pointers to `type`. */
#define table_each(type, item, table)                                                              \
	for (GHashTableIter item##_iter, *item##_once = table_begin(&item##_iter, table);          \
	     item##_once; item##_once = NULL)                                                      \
		for (type * item; g_hash_table_iter_next(&item##_iter, NULL, (void **)&item);)

/* NOLINTEND(bugprone-macro-parentheses) */

static inline GHashTableIter *table_begin(GHashTableIter *iter, GHashTable *table)
{
	g_hash_table_iter_init(iter, table);
	return iter;
}

#define array_of(type) g_array_new(false, true, sizeof(type))

/*
 * A table whose values begin with their own int64_t key. keyed_get() makes a zeroed value when
 * the key is new; `destroy` must free the value itself too.
 */
GHashTable *keyed_table(GDestroyNotify destroy);
void *keyed_find(GHashTable *table, int64_t key);
void *keyed_get(GHashTable *table, int64_t key, size_t value_bytes);
void keyed_remove(GHashTable *table, int64_t key);

static inline guint keyed_hash(int64_t key)
{
	return (guint)((uint64_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The values that were last asked of one such table. Zero it whenever the table loses any. */
#define KEYED_MEMO_BITS 12

struct keyed_memo {
	int64_t *values[1 << KEYED_MEMO_BITS];
};

static inline int64_t **keyed_memo_slot(struct keyed_memo *memo, int64_t key)
{
	return &memo->values[keyed_hash(key) >> (32 - KEYED_MEMO_BITS)];
}

/* keyed_get(), for a loop that asks for the same few keys millions of times. */
static inline void *keyed_get_again(GHashTable *table, struct keyed_memo *memo, int64_t key,
				    size_t value_bytes)
{
	int64_t **slot = keyed_memo_slot(memo, key);

	return *slot && **slot == key ? *slot : (*slot = keyed_get(table, key, value_bytes));
}

static inline int64_t key_pair(uint32_t high, uint32_t low)
{
	return (int64_t)((uint64_t)high << 32 | low);
}

/* -1, 0 or 1, for sorting. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline double ratio(double part, double whole)
{
	return whole > 0 ? part / whole : 0;
}
