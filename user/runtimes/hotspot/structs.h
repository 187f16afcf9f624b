/* The JVM's own description of its structures, which it keeps for debuggers. */
#pragma once

#include "process/memory.h"

#define NEEDED(id, ...) VM_##id,
#define MAYBE NEEDED
enum vm_field {
#include "runtimes/hotspot/field_rows.h"
	VM_FIELD_COUNT
};
#undef NEEDED
#undef MAYBE

/* The variables of libjvm that lead to its tables, in the order of `vm_export_names`. */
enum vm_export {
	VM_FIELDS,
	VM_FIELD_STRIDE,
	VM_FIELD_TYPE_AT,
	VM_FIELD_NAME_AT,
	VM_FIELD_KIND_AT,
	VM_FIELD_OFFSET_AT,
	VM_FIELD_ADDRESS_AT,
	VM_TYPES,
	VM_TYPE_STRIDE,
	VM_TYPE_NAME_AT,
	VM_TYPE_SIZE_AT,
	VM_EXPORT_COUNT,
};

extern const char *const vm_export_names[VM_EXPORT_COUNT + 1];

struct vm_structs {
	struct memory *memory;
	uint64_t at[VM_FIELD_COUNT];   /* an offset, or a static field's address */
	uint8_t bytes[VM_FIELD_COUNT]; /* 0 if this version lacks the field */
	uint64_t pool_bytes, block_bytes;
	int version;
};

/* False unless the tables have all that we need. `exports` has the variables' addresses. */
bool vm_structs_read(struct vm_structs *vm, struct memory *memory,
		     const uint64_t exports[VM_EXPORT_COUNT]);

static inline bool vm_has(const struct vm_structs *vm, enum vm_field field)
{
	return vm->bytes[field] != 0;
}

/* A field of the object at that address, which is 0 for a static one. 0 if it cannot be read. */
static inline uint64_t vm_get(const struct vm_structs *vm, uint64_t object, enum vm_field field)
{
	return vm_has(vm, field)
		       ? memory_number(vm->memory, object + vm->at[field], vm->bytes[field])
		       : 0;
}

/* The same from a copy of an object's first bytes. */
uint64_t vm_field_in(const struct vm_structs *vm, const uint8_t *copy, size_t bytes,
		     enum vm_field field);
