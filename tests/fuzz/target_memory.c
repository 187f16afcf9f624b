#include "target_memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define ALIGNMENT 16
#define CHANGE_BYTES 8

/* So that a read of a whole page, or a header, succeeds at the end too. */
#define SPARE_BYTES 8192

uint64_t place_bytes(GByteArray *image, const void *bytes, size_t count)
{
	static const uint8_t padding[ALIGNMENT];

	g_byte_array_append(image, padding, -image->len % ALIGNMENT);
	g_byte_array_append(image, bytes, count);
	return MEMORY_START + image->len - count;
}

uint64_t place_text(GByteArray *image, const char *text)
{
	return place_bytes(image, text, strlen(text) + 1);
}

void poke(GByteArray *image, uint64_t address, uint64_t value, size_t bytes)
{
	g_assert(address - MEMORY_START + bytes <= image->len);
	memcpy(image->data + (address - MEMORY_START), &value, bytes);
}

struct memory damaged_memory(const GByteArray *image, struct fuzz_input *input)
{
	static int fd = -1;
	g_autoptr(GByteArray) copy =
		g_byte_array_append(g_byte_array_new(), image->data, image->len);

	while (input->bytes >= CHANGE_BYTES) {
		unsigned kind = take_choice(input, 4);
		uint64_t at = MEMORY_START + take_number(input, 2) % (copy->len - 2 * CHANGE_BYTES);
		uint64_t pointer = MEMORY_START + take_number(input, 2) % copy->len;

		if (kind == 1)
			poke(copy, at, pointer, 1);
		else if (kind == 2)
			poke(copy, at & ~7, (pointer & ~15) + (pointer & 1), 8);
		else if (kind == 3)
			poke(copy, at & ~3, take_extreme(input), 4);
	}
	fd = fd < 0 ? memfd_create("memory", MFD_CLOEXEC) : fd;
	g_assert(ftruncate(fd, MEMORY_START + copy->len + SPARE_BYTES) == 0 &&
		 pwrite(fd, copy->data, copy->len, MEMORY_START) == copy->len);
	return (struct memory){ .fd = fd, .epoch = 1, .epoch_ns = 1 };
}

void add_harmless_seeds(GPtrArray *seeds)
{
	GByteArray *seed = add_seed(seeds);

	for (int i = 0; i < 2 * CHANGE_BYTES; i++)
		put_number(seed, (uint64_t)i * 52, 1);
}
