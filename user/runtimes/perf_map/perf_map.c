#include "runtimes/perf_map/perf_map.h"

#include <string.h>
#include <unistd.h>

#include "elf/budget.h"
#include "runtimes/perf_map/jit_map.h"
#include "runtimes/perf_map/map_place.h"

/* Most of a million functions, which take a few times as much of our memory. */
#define MAX_MAP_BYTES (64 * MIB)

/* A line that is longer ends the reading. */
#define CHUNK_BYTES MIB

/* A few lines with their addresses: enough to tell a file that grew from one written anew. */
#define TAIL_BYTES 256

/* Ten times what parsing takes, lest a map that is rewritten all the time stall the recorder. */
#define REST_NS_PER_BYTE 200

struct jit {
	struct map_place *place; /* or NULL */
	struct jit_map *map;
	int64_t read_ns;
	int64_t rested_ns; /* when it may be read from its start again */
	size_t read_bytes;
	size_t held_bytes;
	char tail[TAIL_BYTES]; /* the end of what has been read */
};

static void jit_destroy(void *data)
{
	struct jit *jit = data;

	g_clear_pointer(&jit->place, map_place_destroy);
	jit_map_destroy(jit->map);
	budget_give_back(&jit->held_bytes);
	g_free(jit);
}

static void forget_names(struct jit *jit)
{
	jit_map_destroy(jit->map);
	jit->map = jit_map_create();
	jit->read_bytes = 0;
	budget_give_back(&jit->held_bytes);
}

static void read_tail(int fd, size_t end, char tail[TAIL_BYTES])
{
	size_t tail_bytes = MIN(end, TAIL_BYTES);

	memset(tail, 0, TAIL_BYTES);
	if (pread(fd, tail, tail_bytes, (off_t)(end - tail_bytes)) < 0)
		tail[0] = '\0';
}

/* False if the map is too large to keep. */
static bool read_new_lines(struct jit *jit, int fd)
{
	g_autofree char *chunk = g_malloc(CHUNK_BYTES);

	while (jit->read_bytes < MAX_MAP_BYTES) {
		ssize_t got_bytes = pread(fd, chunk, CHUNK_BYTES, (off_t)jit->read_bytes);
		size_t used_bytes = got_bytes > 0 ? jit_map_add(jit->map, chunk, got_bytes) : 0;

		if (!used_bytes)
			return true;
		jit->read_bytes += used_bytes;
		budget_give_back(&jit->held_bytes);
		if (!budget_take(&jit->held_bytes, jit->read_bytes + jit_map_bytes(jit->map)))
			return false;
	}
	warn_once("a perf map is larger than %zu MiB, so its names are not used; "
		  "restart the program that writes it",
		  MAX_MAP_BYTES / MIB);
	return false;
}

static void catch_up(struct jit *jit)
{
	auto_close int fd = map_place_open(jit->place);
	char tail[TAIL_BYTES];

	if (fd < 0)
		return;
	/* A JVM writes the whole file each time that it is asked. */
	read_tail(fd, jit->read_bytes, tail);
	bool rewritten = memcmp(tail, jit->tail, TAIL_BYTES) != 0;

	if (rewritten && jit->read_ns < jit->rested_ns)
		return;
	if (rewritten)
		forget_names(jit);
	/* The lines that we leave unread may have overruled any of the others. */
	if (!read_new_lines(jit, fd)) {
		g_clear_pointer(&jit->place, map_place_destroy);
		forget_names(jit);
	}
	if (rewritten)
		jit->rested_ns = jit->read_ns + (int64_t)jit->read_bytes * REST_NS_PER_BYTE;
	read_tail(fd, jit->read_bytes, jit->tail);
}

/* Or NULL. The frame holds until a call with a later time, and no longer than the image. */
static struct frame *find_frame(struct image *image, uint64_t address, int64_t time_ns)
{
	struct jit *jit = image_attachment(image, &perf_map_runtime);

	if (!jit) {
		jit = g_new0(struct jit, 1);
		jit->place = map_place_create(image, time_ns);
		jit->map = jit_map_create();
		jit->read_ns = INT64_MIN;
		image_attach(image, &perf_map_runtime, jit, jit_destroy);
	}
	/* Samples come in batches, so this is once for each batch. */
	if (jit->place && time_ns > jit->read_ns) {
		jit->read_ns = MAX(now_ns(), time_ns);
		catch_up(jit);
	}
	return jit_map_find(jit->map, address);
}

static const struct rule *add_frames(G_GNUC_UNUSED void *state, const struct generated_code *code,
				     GPtrArray *frames)
{
	struct frame *frame = find_frame(code->image, code->address, code->time_ns);

	if (!frame)
		return NULL;
	g_ptr_array_add(frames, frame);
	return &unknown_rule;
}

const struct runtime perf_map_runtime = { .add_frames = add_frames };
