#include "runtimes/hotspot/scopes.h"

#include "machine/arch.h"

/* From this version, no byte of a packed number is zero. */
#define FIRST_WITHOUT_ZEROS 20

#define MAX_NUMBER_BYTES 5
#define FIRST_HIGH_BYTE 192
#define BITS_OF_HIGH_BYTE 6

/* HotSpot's PcDesc. */
struct place {
	int32_t code_offset, scope_at, unused[2];
};

static struct place first_at_or_after(const struct vm_structs *vm, const struct blob *blob,
				      int64_t code_offset)
{
	struct place found = { 0 }, place;

	for (uint64_t low = 0, high = blob->place_count; low < high;) {
		uint64_t middle = (low + high) / 2;

		memory_read(vm->memory, blob->places + middle * sizeof(place), &place,
			    sizeof(place));
		if (place.code_offset < code_offset) {
			low = middle + 1;
		} else {
			high = middle;
			found = place;
		}
	}
	return found;
}

/* The UNSIGNED5 of Java's Pack200. */
static uint32_t take_number(const uint8_t **at, uint32_t excluded)
{
	uint32_t number = 0;

	for (int i = 0; i < MAX_NUMBER_BYTES; i++) {
		uint32_t byte = *(*at)++;

		number += (byte - excluded) << i * BITS_OF_HIGH_BYTE;
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return number;
}

void inlined_methods_at(const struct vm_structs *vm, const struct blob *blob, uint64_t address,
			struct inlined_methods *found)
{
	struct place place = first_at_or_after(vm, blob, (int64_t)(address - blob->code));
	uint32_t excluded = vm->version >= FIRST_WITHOUT_ZEROS, scope_at = place.scope_at;

	found->count = 0;
	found->is_exact = scope_at && blob->code + place.code_offset == address;
	/* A scope begins with where its caller's is, and its method's number. */
	while (scope_at && found->count < MAX_INLINED) {
		uint8_t scope[2 * MAX_NUMBER_BYTES];
		const uint8_t *at = scope;

		if (!memory_read(vm->memory, blob->scopes + scope_at, scope, sizeof(scope)))
			break;
		scope_at = take_number(&at, excluded);
		uint64_t number = take_number(&at, excluded);
		uint64_t method =
			memory_word(vm->memory, blob->metadata + (number - 1) * WORD_BYTES);

		if (!scope_at && method == blob->method)
			return;
		found->methods[found->count++] = method;
	}
	/* They did not lead to the compiled method, so they are not what we take them for. */
	found->count = 0;
}
