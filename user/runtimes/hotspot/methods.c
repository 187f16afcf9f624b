#include "runtimes/hotspot/methods.h"

#include <string.h>

#include "machine/arch.h"

#define MAX_METHODS (64 * KIB)
#define MAX_SYMBOL_BYTES 1024

/* A class that is unloaded leaves its memory to another, which could look much the same. */
#define MAX_AGE_NS (2 * NS_PER_S)

/* Of its constant part, which tell it from others: its pool, its sizes and its name's index. */
#define IDENTITY_BYTES 48

struct method {
	int64_t address;
	uint32_t epoch;
	int64_t named_ns;
	uint8_t identity[IDENTITY_BYTES];
	struct frame *frames[2]; /* by whether it is inlined; NULL if it is no method */
};

struct methods {
	const struct vm_structs *vm;
	struct frame_pool *pool;
	GHashTable *known;
};

struct methods *methods_create(const struct vm_structs *vm, struct frame_pool *pool)
{
	struct methods *methods = g_new(struct methods, 1);

	*methods = (struct methods){ .vm = vm, .pool = pool, .known = keyed_table(g_free) };
	return methods;
}

void methods_destroy(struct methods *methods)
{
	g_hash_table_unref(methods->known);
	g_free(methods);
}

/* NULL unless it is text that Java could have for a name. */
static char *symbol_text(const struct vm_structs *vm, uint64_t symbol)
{
	size_t length = symbol ? vm_get(vm, symbol, VM_SYMBOL_LENGTH) : 0;
	g_autofree char *text =
		length && length <= MAX_SYMBOL_BYTES
			? memory_copy(vm->memory, symbol + vm->at[VM_SYMBOL_TEXT], length)
			: NULL;

	for (size_t i = 0; text && i < length; i++)
		if ((uint8_t)text[i] < ' ' || text[i] == ';')
			return NULL;
	return g_steal_pointer(&text);
}

/* A lambda's class ends in its address, which would differ in each run. */
static void cut_address(char *class_name)
{
	char *address = strstr(class_name, "+0x");

	if (address)
		*address = '\0';
}

static char *read_name(const struct vm_structs *vm, const uint8_t identity[IDENTITY_BYTES])
{
	uint64_t pool = vm_field_in(vm, identity, IDENTITY_BYTES, VM_CONSTANT_POOL);
	uint64_t index = vm_field_in(vm, identity, IDENTITY_BYTES, VM_CONSTANT_NAME);

	if (!pool || !index || index >= vm_get(vm, pool, VM_POOL_LENGTH))
		return NULL;
	g_autofree char *name = symbol_text(
		vm, memory_word(vm->memory, pool + vm->pool_bytes + index * WORD_BYTES));
	g_autofree char *class_name =
		symbol_text(vm, vm_get(vm, vm_get(vm, pool, VM_POOL_CLASS), VM_CLASS_NAME));

	if (!name || !class_name)
		return NULL;
	cut_address(class_name);
	return g_strconcat(g_strdelimit(class_name, "/", '.'), ".", name, NULL);
}

static void check(struct methods *methods, struct method *method)
{
	const struct vm_structs *vm = methods->vm;
	uint8_t identity[IDENTITY_BYTES];

	method->epoch = vm->memory->epoch;
	memory_read(vm->memory, vm_get(vm, method->address, VM_METHOD_CONSTANT), identity,
		    sizeof(identity));
	if (method->frames[0] && vm->memory->epoch_ns < method->named_ns + MAX_AGE_NS &&
	    memcmp(identity, method->identity, sizeof(identity)) == 0)
		return;
	g_autofree char *name = read_name(vm, identity);

	memcpy(method->identity, identity, sizeof(identity));
	method->named_ns = vm->memory->epoch_ns;
	for (int inlined = 0; inlined < 2; inlined++) {
		struct frame frame = { .kind = inlined ? FRAME_INLINED : FRAME_JIT, .name = name };

		method->frames[inlined] = name ? frame_pool_get(methods->pool, &frame) : NULL;
	}
}

struct frame *methods_frame(struct methods *methods, uint64_t address, bool inlined)
{
	if (!address || address % WORD_BYTES)
		return NULL;
	if (g_hash_table_size(methods->known) >= MAX_METHODS)
		g_hash_table_remove_all(methods->known);
	struct method *method = keyed_get(methods->known, (int64_t)address, sizeof(*method));

	if (memory_may_differ(methods->vm->memory, method->epoch))
		check(methods, method);
	return method->frames[inlined];
}
