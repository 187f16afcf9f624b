#include "runtimes/hotspot/blobs.h"

#include <string.h>

#include "machine/arch.h"

#define FREE_SEGMENT 0xff

/* Each goes back by up to 254 segments of 64 bytes or more, but by few after blocks have merged. */
#define MAX_HOPS 4096

#define HEADER_BYTES 384
#define MAX_FRAME_WORDS (64 * KIB)
#define PLACE_BYTES 16

bool code_cache_read(struct code_cache *cache, const struct vm_structs *vm)
{
	uint64_t list = vm_get(vm, 0, VM_HEAPS), heaps = vm_get(vm, list, VM_LIST_DATA);

	cache->vm = vm;
	cache->heap_count = MIN(vm_get(vm, list, VM_LIST_LENGTH), MAX_CODE_HEAPS);
	for (size_t i = 0; i < cache->heap_count; i++) {
		uint64_t heap = memory_word(vm->memory, heaps + i * WORD_BYTES);

		cache->heaps[i] = (struct code_heap){
			.start = vm_get(vm, heap + vm->at[VM_HEAP_MEMORY], VM_SPACE_LOW),
			.end = vm_get(vm, heap + vm->at[VM_HEAP_MEMORY], VM_SPACE_HIGH),
			.segments = vm_get(vm, heap + vm->at[VM_HEAP_SEGMENTS], VM_SPACE_LOW),
			.shift = vm_get(vm, heap, VM_HEAP_SHIFT) % 32,
		};
	}
	return cache->heap_count > 0;
}

const struct code_heap *code_heap_of(const struct code_cache *cache, uint64_t address)
{
	for (size_t i = 0; i < cache->heap_count; i++)
		if (address >= cache->heaps[i].start && address < cache->heaps[i].end)
			return &cache->heaps[i];
	return NULL;
}

/* Or 0. */
static uint64_t block_of(const struct vm_structs *vm, const struct code_heap *heap,
			 uint64_t address)
{
	uint64_t index = (address - heap->start) >> heap->shift;
	uint8_t back;

	for (int hop = 0; hop < MAX_HOPS; hop++, index -= back) {
		if (!memory_read(vm->memory, heap->segments + index, &back, 1) ||
		    back == FREE_SEGMENT || back > index)
			break;
		if (!back)
			return heap->start + (index << heap->shift);
	}
	return 0;
}

#define FIELD(name) vm_field_in(vm, header, HEADER_BYTES, VM_##name)

/* Its tables moved out of the code cache in JDK 23, and its metadata in JDK 25. */
static void read_method(const struct vm_structs *vm, const uint8_t *header, struct blob *blob)
{
	bool apart = vm_has(vm, VM_CODE_IMMUTABLE);
	uint64_t tables = apart ? FIELD(CODE_IMMUTABLE) : blob->start;
	uint64_t places_end_at = apart ? FIELD(CODE_SCOPES_AT) : FIELD(CODE_DEPENDS_AT);

	blob->method = FIELD(CODE_METHOD);
	blob->compile_id = FIELD(CODE_ID);
	blob->entry = FIELD(CODE_ENTRY) ?: blob->code + FIELD(CODE_ENTRY_AT);
	blob->stubs = blob->start + FIELD(CODE_STUBS_AT);
	blob->saved_pc_at = FIELD(CODE_SAVED_PC_AT);
	blob->places = tables + FIELD(CODE_PLACES_AT);
	blob->place_count =
		(places_end_at - MIN(FIELD(CODE_PLACES_AT), places_end_at)) / PLACE_BYTES;
	blob->scopes = FIELD(CODE_SCOPES) ?: tables + FIELD(CODE_SCOPES_AT);
	blob->metadata = vm_has(vm, VM_BLOB_MUTABLE) ? FIELD(BLOB_MUTABLE) + FIELD(BLOB_RELOCATIONS)
						     : blob->start + apart * FIELD(BLOB_DATA_AT) +
							       FIELD(CODE_METADATA_AT);
}

static bool read_blob(const struct vm_structs *vm, uint64_t start, struct blob *blob)
{
	uint8_t header[HEADER_BYTES];

	if (!memory_read(vm->memory, start, header, sizeof(header)))
		return false;
	g_autofree char *name = memory_string(vm->memory, FIELD(BLOB_NAME), sizeof(blob->name) - 1);
	int16_t ready_at = (int16_t)FIELD(BLOB_FRAME_READY);

	if (!name)
		return false;
	*blob = (struct blob){
		.kind = g_str_has_suffix(name, "nmethod")  ? BLOB_METHOD
			: g_str_equal(name, "Interpreter") ? BLOB_INTERPRETER
							   : BLOB_STUB,
		.start = start,
		.end = start + FIELD(BLOB_SIZE),
		.code = FIELD(BLOB_CODE) ?: start + FIELD(BLOB_CODE_AT),
		.frame_bytes = FIELD(BLOB_FRAME_WORDS) < MAX_FRAME_WORDS
				       ? FIELD(BLOB_FRAME_WORDS) * WORD_BYTES
				       : 0,
	};
	blob->frame_ready = ready_at < 0 ? 0 : blob->code + ready_at;
	g_strlcpy(blob->name, name, sizeof(blob->name));
	if (blob->kind == BLOB_METHOD)
		read_method(vm, header, blob);
	return true;
}

bool blob_find(const struct code_cache *cache, uint64_t address, struct blob *blob)
{
	const struct vm_structs *vm = cache->vm;
	const struct code_heap *heap = code_heap_of(cache, address);
	uint64_t block = heap ? block_of(vm, heap, address) : 0;

	return block && vm_get(vm, block, VM_BLOCK_USED) &&
	       read_blob(vm, block + vm->block_bytes, blob) && address >= blob->code &&
	       address < blob->end;
}

/* The JVM never gives two compiled methods one number, and keeps its stubs. */
bool blob_is_there(const struct vm_structs *vm, const struct blob *blob)
{
	return blob->kind != BLOB_METHOD || vm_get(vm, blob->start, VM_CODE_ID) == blob->compile_id;
}
