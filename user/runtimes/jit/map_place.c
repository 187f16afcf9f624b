#include "runtimes/jit/map_place.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/procfs.h"

/* Files are stamped by a clock that moves once a tick, and so lags. */
#define FILE_CLOCK_LAG_NS (20 * NS_PER_MS)

struct map_place {
	int folder_fd;
	struct identity writer;
};

/* A process that is gone is taken to have lived as its nearest living ancestor does. */
static uint32_t find_stand_in(const struct image *image, struct identity *writer)
{
	for (int i = 1; i < MAX_LINEAGE && image->lineage.pids[i]; i++) {
		uint32_t pid = image->lineage.pids[i];

		if (!procfs_identity(pid, writer) || !procfs_live_thread(pid))
			continue;
		/* Its number in a deeper PID namespace went with it. */
		if (writer->inner_pid != pid || image->begin_ns == INT64_MIN)
			return 0;
		writer->inner_pid = image->lineage.pids[0];
		writer->started_ns = image->begin_ns;
		return procfs_live_thread(pid);
	}
	return 0;
}

struct map_place *map_place_create(const struct image *image, int64_t time_ns)
{
	struct map_place place;
	uint32_t tid = procfs_live_thread(image->lineage.pids[0]);

	if (!tid || !procfs_identity(image->lineage.pids[0], &place.writer))
		tid = find_stand_in(image, &place.writer);
	if (!tid || place.writer.started_ns > time_ns)
		return NULL;
	place.folder_fd = procfs_open_under_root(tid, "/tmp");
	return place.folder_fd < 0 ? NULL : g_memdup2(&place, sizeof(place));
}

void map_place_destroy(struct map_place *place)
{
	close(place->folder_fd);
	g_free(place);
}

int map_place_open(const struct map_place *place)
{
	g_autofree char *name = g_strdup_printf("perf-%u.map", place->writer.inner_pid);
	auto_close int path_fd = openat(place->folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	/* A second link may be to a file that its maker cannot read. */
	if (path_fd < 0 || fstat(path_fd, &status) != 0 || status.st_nlink != 1 ||
	    (status.st_uid && status.st_uid != place->writer.uid))
		return -1;
	/* Nobody removes these files, so an earlier process with the PID may have left one. */
	if (!is_after(status.st_mtim, place->writer.started_ns - FILE_CLOCK_LAG_NS))
		return -1;
	return procfs_reopen(path_fd);
}
