#include "process/procfs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool has_memory(uint32_t tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", tid);
	char first;

	return readlink(link, &first, 1) > 0;
}

uint32_t procfs_live_thread(uint32_t pid)
{
	if (has_memory(pid))
		return pid;
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

	for (const char *name; threads && (name = g_dir_read_name(threads));) {
		uint32_t tid = strtoul(name, NULL, 10);

		if (has_memory(tid))
			return tid;
	}
	return 0;
}

static void read_region(char *line, int64_t time_ns, GArray *regions)
{
	struct region region = { .from_ns = INT64_MIN, .until_ns = INT64_MAX };
	struct mapping *mapping = &region.mapping;
	unsigned int major, minor;
	uint64_t inode;
	char access[5];
	int path_at = 0;

	line[strcspn(line, "\n")] = '\0';
	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, access, &mapping->file_offset, &major, &minor,
		   &inode, &path_at) != 7 ||
	    !strchr(access, 'x'))
		return;
	region.origin = origin_create(line[path_at] ? line + path_at : "//anon", SIZE_MAX, time_ns);
	region.origin->device = makedev(major, minor);
	region.origin->inode = inode;
	mapping->path = region.origin->path;
	g_array_append_val(regions, region);
}

void procfs_read_regions(uint32_t pid, GArray *regions)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", procfs_live_thread(pid) ?: pid);
	FILE *maps = fopen(path, "re");
	int64_t time_ns = now_ns();
	char *line = NULL;
	size_t capacity = 0;

	if (!maps)
		return;
	while (getline(&line, &capacity, maps) > 0)
		read_region(line, time_ns, regions);
	free(line);
	fclose(maps);
}

uint32_t procfs_parent(uint32_t pid)
{
	static const char label[] = "\nPPid:";
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autofree char *text = NULL;
	const char *at = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}
