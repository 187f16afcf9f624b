#include "process/allowance.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#define MAX_CPUS 8192 /* the kernel's own limit */

/* Interned texts are never freed, and any user can make new masks and cgroups for ever. */
#define MAX_INTERNED_BYTES (4 * MIB)

/* Fields of a line of mountinfo. */
enum {
	MOUNT_ROOT = 3,
	MOUNT_POINT,
};

static const char *intern(const char *text)
{
	static size_t interned_bytes;

	if (g_quark_try_string(text) || __atomic_add_fetch(&interned_bytes, strlen(text),
							   __ATOMIC_RELAXED) < MAX_INTERNED_BYTES)
		return g_intern_string(text);
	return NULL;
}

const char *allowed_cpus_of(uint32_t tid)
{
	cpu_set_t set[MAX_CPUS / CPU_SETSIZE];

	if (!tid || sched_getaffinity((pid_t)tid, sizeof(set), set))
		return NULL;
	g_autoptr(GString) list = g_string_new(NULL);

	for (int cpu = 0, left = CPU_COUNT_S(sizeof(set), set); left; cpu++) {
		int first = cpu;

		for (; CPU_ISSET_S(cpu, sizeof(set), set); cpu++)
			left--;
		if (cpu > first)
			g_string_append_printf(list, "%s%d", list->len ? "," : "", first);
		if (cpu > first + 1)
			g_string_append_printf(list, "-%d", cpu - 1);
	}
	return intern(list->str);
}

/* No lines if the file cannot be read. */
static GStrv read_lines(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autofree char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return g_strsplit(text ?: "", "\n", -1);
}

static bool lists_cpu(const char *controllers)
{
	g_auto(GStrv) names = g_strsplit(controllers, ",", -1);

	return g_strv_contains((const char *const *)names, "cpu");
}

/* The thread's cgroup in the hierarchy that has the CPU controller, which is v2 unless v1 has. */
static char *cpu_cgroup_of(uint32_t tid, bool *is_v1)
{
	g_autofree char *folder = g_strdup_printf("/proc/%u", tid);
	g_auto(GStrv) lines = read_lines(folder, "cgroup");
	char *path = NULL;

	for (char **line = lines; *line && !*is_v1; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

		if (g_strv_length(fields) < 3)
			continue;
		*is_v1 = lists_cpu(fields[1]);
		if (*is_v1 || (!*fields[1] && !path)) {
			g_free(path);
			path = g_strdup(fields[2]);
		}
	}
	return path;
}

/* Where a mount shows that cgroup, or NULL. A container's mount shows only a part of the tree. */
static char *folder_of(const char *cgroup, bool is_v1, size_t *mount_bytes)
{
	g_auto(GStrv) lines = read_lines("/proc/self", "mountinfo");

	for (char **line = lines; *line; line++) {
		if (!strstr(*line, is_v1 ? " - cgroup " : " - cgroup2 "))
			continue;
		g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
		guint count = g_strv_length(fields);

		if (count <= MOUNT_POINT || (is_v1 && !lists_cpu(fields[count - 1])) ||
		    !g_str_has_prefix(cgroup, fields[MOUNT_ROOT]))
			continue;
		*mount_bytes = strlen(fields[MOUNT_POINT]);
		return g_build_filename(fields[MOUNT_POINT], cgroup + strlen(fields[MOUNT_ROOT]),
					NULL);
	}
	return NULL;
}

static const char *quota_file(bool is_v1)
{
	return is_v1 ? "cpu.cfs_quota_us" : "cpu.max";
}

/* 0 if this cgroup sets none: its file then says -1, or "max". */
static int64_t millicpus_in(const char *folder, bool is_v1)
{
	g_auto(GStrv) quota = read_lines(folder, quota_file(is_v1));
	g_auto(GStrv) period = is_v1 ? read_lines(folder, "cpu.cfs_period_us") : NULL;
	char *rest;
	int64_t quota_us = g_ascii_strtoll(quota[0] ?: "", &rest, 10);
	int64_t period_us = g_ascii_strtoll(is_v1 && period[0] ? period[0] : rest, NULL, 10);

	return quota_us > 0 && period_us > 0 ? quota_us * 1000 / period_us : 0;
}

struct quota quota_of(uint32_t tid)
{
	bool is_v1 = false;
	size_t mount_bytes = 0;
	g_autofree char *cgroup = cpu_cgroup_of(tid, &is_v1);
	/* One outside our cgroup namespace begins with dots. */
	g_autofree char *folder = cgroup && !g_str_has_prefix(cgroup, "/..")
					  ? folder_of(cgroup, is_v1, &mount_bytes)
					  : NULL;
	struct quota tightest = { 0 };

	for (; folder && strlen(folder) >= mount_bytes; *strrchr(folder, '/') = '\0') {
		int64_t millicpus = millicpus_in(folder, is_v1);

		if (!millicpus || (tightest.millicpus && millicpus >= tightest.millicpus))
			continue;
		g_autofree char *file = g_build_filename(folder, quota_file(is_v1), NULL);

		tightest = (struct quota){ .file = intern(file), .millicpus = millicpus };
	}
	return tightest;
}
