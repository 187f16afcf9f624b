#include "runtimes/jit/perf_map.h"

#include <string.h>
#include <unistd.h>

#include "elf/budget.h"
#include "runtimes/jit/jit_map.h"
#include "runtimes/jit/map_place.h"

/* Most of a million functions, which take a few times as much of our memory. */
#define MAX_MAP_BYTES (64 * MIB)

/* A line that is longer ends the reading. */
#define CHUNK_BYTES MIB

/* A few lines with their addresses: enough to tell a file that grew from one written anew. */
#define TAIL_BYTES 256

/* Ten times what parsing takes, lest a map that is rewritten all the time stall the recorder. */
#define REST_NS_PER_BYTE 200

struct perf_map {
	struct map_place *place; /* or NULL */
	struct jit_map *names;
	int64_t read_ns;
	int64_t rested_ns; /* when it may be read from its start again */
	size_t read_bytes;
	size_t held_bytes;
	char tail[TAIL_BYTES]; /* the end of what has been read */
};

void perf_map_destroy(struct perf_map *map)
{
	g_clear_pointer(&map->place, map_place_destroy);
	jit_map_destroy(map->names);
	budget_give_back(&map->held_bytes);
	g_free(map);
}

static void forget_names(struct perf_map *map)
{
	jit_map_destroy(map->names);
	map->names = jit_map_create();
	map->read_bytes = 0;
	budget_give_back(&map->held_bytes);
}

static void read_tail(int fd, size_t end, char tail[TAIL_BYTES])
{
	size_t tail_bytes = MIN(end, TAIL_BYTES);

	memset(tail, 0, TAIL_BYTES);
	if (pread(fd, tail, tail_bytes, (off_t)(end - tail_bytes)) < 0)
		tail[0] = '\0';
}

/* False if the map is too large to keep. */
static bool read_new_lines(struct perf_map *map, int fd)
{
	g_autofree char *chunk = g_malloc(CHUNK_BYTES);

	while (map->read_bytes < MAX_MAP_BYTES) {
		ssize_t got_bytes = pread(fd, chunk, CHUNK_BYTES, (off_t)map->read_bytes);
		size_t used_bytes = got_bytes > 0 ? jit_map_add(map->names, chunk, got_bytes) : 0;

		if (!used_bytes)
			return true;
		map->read_bytes += used_bytes;
		budget_give_back(&map->held_bytes);
		if (!budget_take(&map->held_bytes, map->read_bytes + jit_map_bytes(map->names)))
			return false;
	}
	warn_once("a perf map is larger than %zu MiB, so its names are not used; "
		  "restart the program that writes it",
		  MAX_MAP_BYTES / MIB);
	return false;
}

static void catch_up(struct perf_map *map)
{
	auto_close int fd = map_place_open(map->place);
	char tail[TAIL_BYTES];

	if (fd < 0)
		return;
	/* A JVM writes the whole file each time that it is asked. */
	read_tail(fd, map->read_bytes, tail);
	bool rewritten = memcmp(tail, map->tail, TAIL_BYTES) != 0;

	if (rewritten && map->read_ns < map->rested_ns)
		return;
	if (rewritten)
		forget_names(map);
	/* The lines that we leave unread may have overruled any of the others. */
	if (!read_new_lines(map, fd)) {
		g_clear_pointer(&map->place, map_place_destroy);
		forget_names(map);
	}
	if (rewritten)
		map->rested_ns = map->read_ns + (int64_t)map->read_bytes * REST_NS_PER_BYTE;
	read_tail(fd, map->read_bytes, map->tail);
}

struct perf_map *perf_map_create(const struct image *image, int64_t time_ns)
{
	struct perf_map *map = g_new0(struct perf_map, 1);

	map->place = map_place_create(image, time_ns);
	map->names = jit_map_create();
	map->read_ns = INT64_MIN;
	return map;
}

struct frame *perf_map_find(struct perf_map *map, uint64_t address, int64_t time_ns)
{
	/* Samples come in batches, so this is once for each batch. */
	if (map->place && time_ns > map->read_ns) {
		map->read_ns = MAX(now_ns(), time_ns);
		catch_up(map);
	}
	return jit_map_find(map->names, address);
}
