/* The JVM's code cache: which piece of generated code holds an address. */
#pragma once

#include "runtimes/hotspot/structs.h"

enum blob_kind {
	BLOB_METHOD, /* a compiled one, or the wrapper of a native one */
	BLOB_INTERPRETER,
	BLOB_STUB,
};

/* All but `name` and the counts are addresses in the JVM. */
struct blob {
	enum blob_kind kind;
	char name[48];
	uint64_t start, end;
	uint64_t code, frame_ready; /* the second is where its frame is complete; or 0 */
	uint32_t frame_bytes;

	/* Of a method. */
	uint64_t method, entry, stubs;
	uint32_t saved_pc_at; /* in its frame, once that is to be interpreted */
	uint64_t places, place_count, scopes, metadata;
	uint64_t compile_id;
};

#define MAX_CODE_HEAPS 4

struct code_heap {
	uint64_t start, end;
	uint64_t segments; /* a byte for each, which says how far back its block begins */
	unsigned shift;
};

struct code_cache {
	const struct vm_structs *vm;
	struct code_heap heaps[MAX_CODE_HEAPS];
	size_t heap_count;
};

/* False until the JVM has made it. */
bool code_cache_read(struct code_cache *cache, const struct vm_structs *vm);

/* NULL if the address is in none. */
const struct code_heap *code_heap_of(const struct code_cache *cache, uint64_t address);

/* False if no code is there now. */
bool blob_find(const struct code_cache *cache, uint64_t address, struct blob *blob);

/* Whether it has not been freed since. */
bool blob_is_there(const struct vm_structs *vm, const struct blob *blob);
