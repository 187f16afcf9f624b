#include "process/kinship.h"

#include <string.h>

#include "base/stall.h"
#include "process/procfs.h"
#include "process/ranks.h"

#define MAX_ANCESTORS 64

static char *executable_of(uint32_t pid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", pid);

	return g_file_read_link(link, NULL);
}

/* The first argument that is no option, if the executable is Python. */
static char *script_of(uint32_t pid, const char *executable)
{
	g_autofree char *name = g_path_get_basename(executable);
	size_t length = 0;
	bool stalled;
	g_autofree char *text = g_str_has_prefix(name, "python")
					? read_unless_stalled(pid, "cmdline", &length, &stalled)
					: NULL;

	for (const char *at = text; at && at < text + length; at += strlen(at) + 1)
		if (at != text && *at != '-')
			return g_strdup(at);
	return NULL;
}

struct kinship kinship_of(uint32_t pid)
{
	if (rank_of(pid))
		return (struct kinship){ .head = launcher_of(pid) };
	g_autofree char *executable = executable_of(pid);

	if (!executable)
		return (struct kinship){ 0 };
	for (int i = 0; i < MAX_ANCESTORS; i++) {
		uint32_t parent = procfs_parent(pid);
		g_autofree char *above = executable_of(parent);

		if (g_strcmp0(above, executable) != 0)
			break;
		pid = parent;
	}
	g_autofree char *script = script_of(pid, executable);

	return (struct kinship){ .head = pid,
				 .program = g_strconcat(executable, " ", script, NULL) };
}
