#include "sources/sideband.h"

#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "sources/kernel.h"
#include "sources/perf_ring.h"

/* Room for some 200 process starts on one CPU; we are woken at a quarter. */
#define BUFFER_BYTES (256 * KIB)

struct sideband {
	struct perf_ring *buffers;
	int count;
	GByteArray *unsorted;
	GArray *entries;
	bool draining;	    /* it has been drained before */
	int64_t gap_end_ns; /* or 0 */
	uint64_t event[PERF_EVENT_WORDS];
};

struct entry {
	uint64_t time_ns;
	uint32_t offset;
	uint32_t size_bytes;
};

/* The layouts of perf_event_open(2). With our sample_type, each ends in its time. */
struct task_event {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct mmap2_event {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_bytes, reserved[3], build_id[MAX_BUILD_ID_BYTES];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct sideband *sideband_create(int possible_cpus)
{
	struct sideband *sideband = g_new0(struct sideband, 1);

	sideband->buffers = g_new0(struct perf_ring, possible_cpus);
	sideband->count = possible_cpus;
	sideband->unsorted = g_byte_array_new();
	sideband->entries = array_of(struct entry);
	return sideband;
}

void sideband_destroy(struct sideband *sideband)
{
	for (int cpu = 0; cpu < sideband->count; cpu++)
		perf_ring_close(&sideband->buffers[cpu]);
	g_byte_array_unref(sideband->unsorted);
	g_array_unref(sideband->entries);
	g_free(sideband->buffers);
	g_free(sideband);
}

int sideband_listen(struct sideband *sideband, int cpu, GError **error)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.watermark = 1,
		.wakeup_watermark = BUFFER_BYTES / 4,
	};

	perf_ring_close(&sideband->buffers[cpu]);
	int fd = kernel_open_cpu_event(&event, cpu);

	if (fd < 0) {
		kernel_explain(errno, "follow processes' mappings", error);
		return -1;
	}
	if (!perf_ring_map(&sideband->buffers[cpu], fd, BUFFER_BYTES)) {
		fail(error, "cannot lock a buffer for CPU %d: %s; raise the limit with ulimit -l",
		     cpu, g_strerror(errno));
		close(fd);
		return -1;
	}
	if (sideband->draining) /* a CPU that has come online has run for a while unheard */
		sideband->gap_end_ns = now_ns();
	return fd;
}

static void *add_record(struct sideband *sideband, enum record_kind kind, uint64_t time_ns,
			size_t size_bytes)
{
	struct entry entry = { time_ns, sideband->unsorted->len, (size_bytes + 7) & ~7U };

	g_array_append_val(sideband->entries, entry);
	g_byte_array_set_size(sideband->unsorted, entry.offset + entry.size_bytes);
	struct record_header *header =
		memset(sideband->unsorted->data + entry.offset, 0, entry.size_bytes);

	*header = (struct record_header){ kind, entry.size_bytes, time_ns };
	return header;
}

static void add_map(struct sideband *sideband, const struct mmap2_event *event, uint64_t time_ns)
{
	size_t path_bytes = strnlen(event->path, event->header.size - sizeof(*event));
	struct map_record *map =
		add_record(sideband, RECORD_MAP, time_ns, sizeof(*map) + path_bytes + 1);

	map->pid = event->pid;
	map->tid = event->tid;
	map->start = event->start;
	map->length_bytes = event->length;
	map->file_offset = event->offset;
	memcpy(map->path, event->path, path_bytes);
	if (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		map->build_id_bytes = MIN(event->build_id_bytes, MAX_BUILD_ID_BYTES);
		memcpy(map->build_id, event->build_id, map->build_id_bytes);
	} else {
		map->device = makedev(event->major, event->minor);
		map->inode = event->inode;
		map->inode_generation = event->generation;
	}
}

static void add_process_record(struct sideband *sideband, enum record_kind kind, uint64_t time_ns,
			       uint32_t pid, uint32_t parent_pid)
{
	struct process_record *record = add_record(sideband, kind, time_ns, sizeof(*record));

	record->pid = pid;
	record->parent_pid = parent_pid;
}

void sideband_take(struct sideband *sideband, const struct perf_event_header *event)
{
	uint64_t time_ns = perf_event_time_ns(event);
	const struct task_event *task = (const void *)event;

	if (event->type == PERF_RECORD_LOST)
		add_process_record(sideband, RECORD_SIDEBAND_LOST, time_ns, 0, 0);
	else if ((int32_t)task->pid <= 0) /* outside our PID namespace */
		return;
	else if (event->type == PERF_RECORD_MMAP2)
		add_map(sideband, (const void *)event, time_ns);
	else if (event->type == PERF_RECORD_COMM && event->misc & PERF_RECORD_MISC_COMM_EXEC)
		add_process_record(sideband, RECORD_EXEC, time_ns, task->pid, 0);
	else if (event->type == PERF_RECORD_FORK && task->pid != task->parent_pid)
		add_process_record(sideband, RECORD_FORK, time_ns, task->pid, task->parent_pid);
	else if (event->type == PERF_RECORD_EXIT)
		add_process_record(sideband, RECORD_EXIT, time_ns, task->pid, 0);
}

static void read_buffer(struct sideband *sideband, struct perf_ring *ring, uint64_t until_ns)
{
	/* What caused a later record may be on a CPU that we have read already. */
	for (const struct perf_event_header *event;
	     (event = perf_ring_peek(ring, sideband->event)) &&
	     perf_event_time_ns(event) <= until_ns;
	     perf_ring_pass(ring, event))
		sideband_take(sideband, event);
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct entry *)a)->time_ns, ((const struct entry *)b)->time_ns);
}

void sideband_drain(struct sideband *sideband, int64_t until_ns, GByteArray *batch)
{
	for (int cpu = 0; cpu < sideband->count; cpu++)
		if (sideband->buffers[cpu].page)
			read_buffer(sideband, &sideband->buffers[cpu], until_ns);
	if (sideband->gap_end_ns)
		add_process_record(sideband, RECORD_SIDEBAND_LOST, sideband->gap_end_ns, 0, 0);
	sideband->gap_end_ns = 0;
	sideband->draining = true;
	g_array_sort(sideband->entries, by_time);
	array_each(struct entry, entry, sideband->entries)
		g_byte_array_append(batch, sideband->unsorted->data + entry->offset,
				    entry->size_bytes);
	g_array_set_size(sideband->entries, 0);
	g_byte_array_set_size(sideband->unsorted, 0);
}
