/* Looks for a mapped file in every place where it may be, and believes none without proof. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/stall.h"
#include "elf/elf_file.h"
#include "process/files.h"
#include "process/procfs.h"

enum place {
	PLACE_MAPPING,
	PLACE_OWN_ROOT,
	PLACE_OTHER_ROOT,
};

static bool has_build_id(int fd, const struct origin *origin)
{
	g_autoptr(Elf) elf = elf_file_open(fd);
	const void *id;

	return elf && dwelf_elf_gnu_build_id(elf, &id) == (ssize_t)origin->build_id_bytes &&
	       memcmp(id, origin->build_id, origin->build_id_bytes) == 0;
}

static bool has_inode(int fd, const struct stat *status, const struct origin *origin,
		      enum place place)
{
	long generation = 0;
	bool same_inode = place == PLACE_MAPPING;

	if (status->st_ino != origin->inode)
		return false;
	if (origin->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0) {
		if ((uint32_t)generation != (uint32_t)origin->inode_generation)
			return false;
		same_inode = true;
	}
	/* Btrfs and overlays give stat() another device than the mapping's, so it comes last. */
	if (!same_inode && place == PLACE_OTHER_ROOT && status->st_dev != origin->device)
		return false;
	/* Deleting or renaming moves the ctime too, which is harmless if the inode is proven. */
	return !is_after(status->st_ctim, origin->mapped_ns) ||
	       (same_inode && !is_after(status->st_mtim, origin->mapped_ns));
}

/* Takes an O_PATH descriptor: really opening a FIFO or a device may hang, or have effects. */
static int open_if_same(int path_fd, const struct origin *origin, enum place place)
{
	struct stat status;

	if (path_fd < 0 || fstat(path_fd, &status) != 0)
		return -1;
	int fd = procfs_reopen(path_fd);

	if (fd < 0 || (origin->build_id_bytes ? has_build_id(fd, origin)
					      : has_inode(fd, &status, origin, place)))
		return fd;
	close(fd);
	return -1;
}

static int open_mapping(uint32_t tid, const struct mapping *mapping, const struct origin *origin)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
						mapping->start, mapping->end);
	auto_close int path_fd = open(link, O_PATH | O_CLOEXEC);

	return open_if_same(path_fd, origin, PLACE_MAPPING);
}

static int open_under_root(uint32_t tid, const struct origin *origin, enum place place)
{
	auto_close int path_fd = procfs_open_under_root(tid, origin->path);

	return open_if_same(path_fd, origin, place);
}

/* Every 64-bit process has the vDSO that we have. Its section headers come last. */
static int open_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!vdso)
		return -1;
	size_t size_bytes = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;
	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0 || write(fd, vdso, size_bytes) == (ssize_t)size_bytes)
		return fd;
	close(fd);
	return -1;
}

int origin_open_inode(const struct origin *origin, const struct mapping *mapping, uint32_t pid)
{
	uint32_t tid = procfs_live_thread(pid);

	if (!tid || memory_is_stalled(tid))
		return -1;
	int fd = open_mapping(tid, mapping, origin);

	if (fd >= 0)
		return fd;
	/* The kernel splits and merges mappings without telling us. */
	g_autofree char *path = g_strdup_printf("/proc/%u/map_files", tid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		char *dash;
		struct mapping now = { .start = g_ascii_strtoull(name, &dash, 16) };

		now.end = g_ascii_strtoull(dash + 1, NULL, 16);
		if (now.start <= mapping->start && mapping->start < now.end)
			return open_mapping(tid, &now, origin);
	}
	return -1;
}

int origin_open(const struct origin *origin, const struct mapping *mapping,
		const struct lineage *lineage)
{
	if (strcmp(origin->path, "[vdso]") == 0)
		return open_vdso();
	uint32_t tid = procfs_live_thread(lineage->pids[0]);
	int fd = tid && !memory_is_stalled(tid) ? open_mapping(tid, mapping, origin) : -1;

	if (fd < 0 && tid)
		fd = open_under_root(tid, origin, PLACE_OWN_ROOT);
	for (int i = 1; fd < 0 && i < MAX_LINEAGE && lineage->pids[i]; i++)
		fd = open_under_root(lineage->pids[i], origin, PLACE_OTHER_ROOT);
	fd = fd >= 0 ? fd : open_under_root(0, origin, PLACE_OTHER_ROOT);
	if (fd < 0 && errno == EMFILE)
		warn_once("too many open files, so some code goes unnamed; raise the limit with "
			  "ulimit -n");
	return fd;
}
