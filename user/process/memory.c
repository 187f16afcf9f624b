#include "process/memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/stall.h"
#include "process/procfs.h"

/* Each look starts a thread. */
#define STALL_LOOK_GAP_NS NS_PER_S

#define PAGE_BYTES 4096

static void memory_destroy(void *memory)
{
	close_fd(&((struct memory *)memory)->fd);
	g_free(memory);
}

/* The descriptor stays with the address space, so an exec or a reused PID gives no wrong bytes. */
static struct memory *memory_open(const struct image *image)
{
	struct memory *memory = g_new0(struct memory, 1);
	g_autofree char *path =
		g_strdup_printf("/proc/%u/mem", procfs_live_thread(image->lineage.pids[0]));

	memory->fd = image->has_ended ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	memory->is_gone = memory->fd < 0;
	memory->epoch_ns = INT64_MIN;
	return memory;
}

/* A live process fails a read of address 0, while one that has ended gives no bytes. */
static void begin_epoch(struct memory *memory, uint32_t pid, int64_t time_ns)
{
	char byte;

	memory->epoch++;
	memory->epoch_ns = MAX(now_ns(), time_ns);
	if (memory->epoch_ns > memory->looked_for_stall_ns + STALL_LOOK_GAP_NS) {
		memory->is_stalled = memory_is_stalled(pid);
		memory->looked_for_stall_ns = memory->epoch_ns;
	}
	if (!memory->is_stalled)
		memory->is_gone = pread(memory->fd, &byte, 1, 0) == 0;
}

struct memory *image_memory(struct image *image, int64_t time_ns)
{
	static const char owner;
	struct memory *memory = image_attachment(image, &owner);

	if (!memory) {
		memory = memory_open(image);
		image_attach(image, &owner, memory, memory_destroy);
	}
	if (time_ns > memory->epoch_ns && !memory->is_gone)
		begin_epoch(memory, image->lineage.pids[0], time_ns);
	return memory;
}

bool memory_read(struct memory *memory, uint64_t address, void *to, size_t bytes)
{
	bool can = !memory->is_gone && !memory->is_stalled && address >= PAGE_BYTES &&
		   address < INT64_MAX / 2;

	if (can && pread(memory->fd, to, bytes, (off_t)address) == (ssize_t)bytes)
		return true;
	memset(to, 0, bytes);
	return false;
}

uint64_t memory_number(struct memory *memory, uint64_t address, size_t bytes)
{
	uint64_t number = 0;

	memory_read(memory, address, &number, MIN(bytes, sizeof(number)));
	return number;
}

void *memory_copy(struct memory *memory, uint64_t address, size_t bytes)
{
	g_autofree char *copy = g_malloc(bytes + 1);

	copy[bytes] = '\0';
	return memory_read(memory, address, copy, bytes) ? g_steal_pointer(&copy) : NULL;
}

char *memory_string(struct memory *memory, uint64_t address, size_t max_bytes)
{
	/* A short one may end where its mapping does. */
	return memory_copy(memory, address, max_bytes)
		       ?: memory_copy(memory, address,
				      MIN(max_bytes, PAGE_BYTES - address % PAGE_BYTES));
}
