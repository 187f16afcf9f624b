/*
 * The JVM's tables do not say where java.lang.Thread keeps its name, or a String its text, and its
 * options move both. But every JVM has one thread whose name we know, so we search that for it.
 */
#include "runtimes/hotspot/threads.h"

#include <string.h>

#include "machine/arch.h"
#include "records.h"

#define KNOWN_NAME "Reference Handler"
#define FIRST_THREADS 4 /* it is among these */

#define MAX_THREADS (64 * KIB)
#define MAX_NAME_BYTES 63
#define MAX_OBJECT_BYTES 192
#define MAX_HEADER_BYTES 24

/* For each thread: a hundred times what listing it takes. */
#define LIST_GAP_NS (300 * NS_PER_US)
#define MAX_SEARCHES 3

struct name_path {
	unsigned reference_bytes;
	unsigned name_at, value_at, text_at; /* in a Thread, a String and a byte[] */
};

struct java_thread {
	int64_t tid;
	uint64_t address;
	char name[MAX_NAME_BYTES + 1];
};

struct java_threads {
	const struct vm_structs *vm;
	struct name_path path; /* all zeros until it is found */
	int searches;
	GHashTable *by_tid;
	int64_t listed_ns;
};

struct java_threads *java_threads_create(const struct vm_structs *vm)
{
	struct java_threads *threads = g_new0(struct java_threads, 1);

	threads->vm = vm;
	threads->by_tid = keyed_table(g_free);
	return threads;
}

void java_threads_destroy(struct java_threads *threads)
{
	g_hash_table_unref(threads->by_tid);
	g_free(threads);
}

static uint64_t follow(const struct vm_structs *vm, uint64_t address, unsigned bytes)
{
	uint64_t reference = memory_number(vm->memory, address, bytes);

	if (!reference || bytes == WORD_BYTES)
		return reference;
	return vm_get(vm, 0, VM_NARROW_BASE) + (reference << vm_get(vm, 0, VM_NARROW_SHIFT) % 32);
}

static uint64_t object_of(const struct vm_structs *vm, uint64_t thread)
{
	return memory_word(vm->memory, vm_get(vm, thread, VM_THREAD_OBJECT));
}

/* Sets the path's last two, if that is the string. */
static bool search_string(const struct vm_structs *vm, uint64_t string, struct name_path *path)
{
	char array[MAX_HEADER_BYTES + sizeof(KNOWN_NAME)];

	for (path->value_at = WORD_BYTES; string && path->value_at <= MAX_HEADER_BYTES;
	     path->value_at += path->reference_bytes) {
		memory_read(vm->memory, follow(vm, string + path->value_at, path->reference_bytes),
			    array, sizeof(array));
		const char *text = memmem(array, sizeof(array), KNOWN_NAME, strlen(KNOWN_NAME));

		path->text_at = text ? text - array : 0;
		if (path->text_at > WORD_BYTES)
			return true;
	}
	return false;
}

static void search_thread(struct java_threads *threads, uint64_t object)
{
	struct name_path path;

	for (path.reference_bytes = WORD_BYTES / 2; path.reference_bytes <= WORD_BYTES;
	     path.reference_bytes *= 2)
		for (path.name_at = WORD_BYTES; path.name_at < MAX_OBJECT_BYTES;
		     path.name_at += path.reference_bytes)
			if (search_string(threads->vm,
					  follow(threads->vm, object + path.name_at,
						 path.reference_bytes),
					  &path)) {
				threads->path = path;
				return;
			}
}

static void list_threads(struct java_threads *threads)
{
	const struct vm_structs *vm = threads->vm;
	uint64_t list = vm_get(vm, 0, VM_THREADS), all = vm_get(vm, list, VM_THREADS_DATA);
	uint64_t count = MIN(vm_get(vm, list, VM_THREADS_LENGTH), MAX_THREADS);
	bool searches = count >= FIRST_THREADS && threads->searches++ < MAX_SEARCHES;

	g_hash_table_remove_all(threads->by_tid);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t address = memory_word(vm->memory, all + i * WORD_BYTES);
		uint32_t tid =
			vm_get(vm, vm_get(vm, address, VM_THREAD_SYSTEM), VM_SYSTEM_THREAD_ID);
		struct java_thread *thread = keyed_get(threads->by_tid, tid, sizeof(*thread));

		thread->address = address;
		if (searches && i < FIRST_THREADS && !threads->path.text_at)
			search_thread(threads, object_of(vm, address));
	}
	threads->listed_ns = vm->memory->epoch_ns + (int64_t)count * LIST_GAP_NS;
}

static void read_name(const struct java_threads *threads, struct java_thread *thread)
{
	const struct vm_structs *vm = threads->vm;
	const struct name_path *path = &threads->path;
	uint64_t string =
		follow(vm, object_of(vm, thread->address) + path->name_at, path->reference_bytes);
	uint64_t text = follow(vm, string + path->value_at, path->reference_bytes) + path->text_at;
	/* The length comes before the text, perhaps with a word of padding. */
	size_t length =
		memory_number(vm->memory, text - 4, 4) ?: memory_number(vm->memory, text - 8, 4);

	memset(thread->name, 0, sizeof(thread->name));
	memory_read(vm->memory, text, thread->name, MIN(length, MAX_NAME_BYTES));
}

static bool fits(const char *name, const char *kernel_name)
{
	for (const char *at = name; *at; at++)
		if (!g_ascii_isprint(*at))
			return false;
	return g_str_equal(name, "main") || (strnlen(kernel_name, NAME_BYTES) == NAME_BYTES - 1 &&
					     strncmp(name, kernel_name, NAME_BYTES - 1) == 0);
}

const char *java_thread_name(struct java_threads *threads, uint32_t tid, const char *kernel_name)
{
	const struct memory *memory = threads->vm->memory;

	if (!keyed_find(threads->by_tid, tid) && !memory->is_gone &&
	    memory->epoch_ns > threads->listed_ns)
		list_threads(threads);
	struct java_thread *thread = keyed_find(threads->by_tid, tid);

	if (!thread || !threads->path.text_at)
		return NULL;
	read_name(threads, thread);
	return fits(thread->name, kernel_name) ? thread->name : NULL;
}
