#include "runtimes/hotspot/structs.h"

#include <string.h>

#include "base/text.h"

/* Each table has about a thousand rows of 48 bytes. */
#define MAX_ROWS 8192
#define MAX_NAME_BYTES 64

/* Older ones keep their tables otherwise, in ways that the tables do not tell. */
#define MIN_VERSION 17

const char *const vm_export_names[VM_EXPORT_COUNT + 1] = {
	[VM_FIELDS] = "gHotSpotVMStructs",
	[VM_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[VM_FIELD_TYPE_AT] = "gHotSpotVMStructEntryTypeNameOffset",
	[VM_FIELD_NAME_AT] = "gHotSpotVMStructEntryFieldNameOffset",
	[VM_FIELD_KIND_AT] = "gHotSpotVMStructEntryTypeStringOffset",
	[VM_FIELD_OFFSET_AT] = "gHotSpotVMStructEntryOffsetOffset",
	[VM_FIELD_ADDRESS_AT] = "gHotSpotVMStructEntryAddressOffset",
	[VM_TYPES] = "gHotSpotVMTypes",
	[VM_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[VM_TYPE_NAME_AT] = "gHotSpotVMTypeEntryTypeNameOffset",
	[VM_TYPE_SIZE_AT] = "gHotSpotVMTypeEntrySizeOffset",
};

#define NEEDED(id, owner, field) [VM_##id] = { .types = (owner), .names = (field), .needed = true },
#define MAYBE(id, owner, field) [VM_##id] = { .types = (owner), .names = (field) },
static const struct {
	const char *types, *names;
	bool needed;
} wanted[VM_FIELD_COUNT] = {
#include "runtimes/hotspot/field_rows.h"
};

static char *text_at(struct memory *memory, uint64_t pointer)
{
	return memory_string(memory, memory_word(memory, pointer), MAX_NAME_BYTES);
}

/* By the name of its C type. Whatever is no smaller number is read as a word. */
static uint8_t bytes_of(const char *kind)
{
	if (kind && name_matches(kind, "bool"))
		return 1;
	if (kind && name_matches(kind, "u2 *int16_t *short"))
		return 2;
	return kind && name_matches(kind, "int *?int *pid_t *thread_id_t") ? 4 : 8;
}

static void take_field(struct vm_structs *vm, const uint64_t *table, uint64_t row, const char *type)
{
	g_autofree char *name = NULL;

	for (int field = 0; field < VM_FIELD_COUNT; field++) {
		if (!strstr(wanted[field].types, type) || !name_matches(type, wanted[field].types))
			continue;
		name = name ?: text_at(vm->memory, row + table[VM_FIELD_NAME_AT]);
		if (!name || !name_matches(name, wanted[field].names))
			continue;
		g_autofree char *kind = text_at(vm->memory, row + table[VM_FIELD_KIND_AT]);

		vm->at[field] = memory_word(vm->memory, row + table[VM_FIELD_ADDRESS_AT])
					?: memory_word(vm->memory, row + table[VM_FIELD_OFFSET_AT]);
		vm->bytes[field] = bytes_of(kind);
	}
}

static uint64_t size_of(struct memory *memory, const uint64_t *table, const char *wanted_type)
{
	for (uint64_t i = 0, row = table[VM_TYPES]; i < MAX_ROWS;
	     i++, row += table[VM_TYPE_STRIDE]) {
		g_autofree char *type = text_at(memory, row + table[VM_TYPE_NAME_AT]);

		if (!type || g_str_equal(type, wanted_type))
			return type ? memory_word(memory, row + table[VM_TYPE_SIZE_AT]) : 0;
	}
	return 0;
}

bool vm_structs_read(struct vm_structs *vm, struct memory *memory,
		     const uint64_t exports[VM_EXPORT_COUNT])
{
	uint64_t table[VM_EXPORT_COUNT];

	*vm = (struct vm_structs){ .memory = memory };
	for (int i = 0; i < VM_EXPORT_COUNT; i++)
		table[i] = memory_word(memory, exports[i]);
	for (uint64_t i = 0, row = table[VM_FIELDS]; i < MAX_ROWS;
	     i++, row += table[VM_FIELD_STRIDE]) {
		g_autofree char *type = text_at(memory, row + table[VM_FIELD_TYPE_AT]);

		if (!type)
			break;
		take_field(vm, table, row, type);
	}
	for (int field = 0; field < VM_FIELD_COUNT; field++)
		if (wanted[field].needed && !vm_has(vm, field))
			return false;
	vm->pool_bytes = size_of(memory, table, "ConstantPool");
	vm->block_bytes = size_of(memory, table, "HeapBlock");
	vm->version = (int)vm_get(vm, 0, VM_VERSION);
	return vm->pool_bytes && vm->block_bytes && vm->version >= MIN_VERSION;
}

uint64_t vm_field_in(const struct vm_structs *vm, const uint8_t *copy, size_t bytes,
		     enum vm_field field)
{
	uint64_t value = 0;

	if (vm->at[field] <= bytes - sizeof(value))
		memcpy(&value, copy + vm->at[field], vm->bytes[field]);
	return value;
}
