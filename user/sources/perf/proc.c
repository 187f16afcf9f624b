#include "sources/perf/proc.h"

#include <string.h>
#include <unistd.h>

/* In /proc/PID/stat, counted from the state. */
#define PARENT_FIELD 1
#define START_STACK_FIELD 25
#define CPU_FIELD 36

#define MAX_ANCESTORS 64

static char *read_text(uint32_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/%s", tid, tid, name);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strdup(text) : NULL;
}

static bool read_stat(uint32_t tid, struct thread_now *now)
{
	g_autofree char *stat = read_text(tid, "stat");
	char *name = stat ? strchr(stat, '(') : NULL, *name_end = name ? strrchr(name, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", 0);

	if (!name_end || g_strv_length(fields) <= CPU_FIELD || *fields[0] == 'Z')
		return false;
	*now = (struct thread_now){
		.parent_pid = g_ascii_strtoull(fields[PARENT_FIELD], NULL, 10),
		.cpu = g_ascii_strtoull(fields[CPU_FIELD], NULL, 10),
		.is_awake = *fields[0] == 'R',
		.start_stack = g_ascii_strtoull(fields[START_STACK_FIELD], NULL, 10),
	};
	*name_end = '\0';
	g_strlcpy(now->name, name + 1, sizeof(now->name));
	return true;
}

bool proc_thread_now(uint32_t tid, struct thread_now *now)
{
	g_autofree char *status = read_text(tid, "status");
	const char *group = status ? strstr(status, "\nTgid:") : NULL;

	if (!group || !read_stat(tid, now))
		return false;
	now->pid = g_ascii_strtoull(group + strlen("\nTgid:"), NULL, 10);
	return true;
}

uint64_t proc_start_stack(uint32_t tid)
{
	struct thread_now now;

	return read_stat(tid, &now) ? now.start_stack : 0;
}

static void add_numbers(const char *folder, GArray *numbers)
{
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));)
		if (g_ascii_isdigit(*name))
			g_array_append_vals(numbers,
					    &(uint32_t){ g_ascii_strtoull(name, NULL, 10) }, 1);
}

static bool descends_from(uint32_t pid, const GArray *pids)
{
	struct thread_now now = { .parent_pid = pid };

	for (int i = 0; i < MAX_ANCESTORS && now.parent_pid > 0; i++) {
		array_each(uint32_t, named, pids)
			if (*named == now.parent_pid)
				return true;
		if (now.parent_pid == (uint32_t)getpid() || !read_stat(now.parent_pid, &now))
			break;
	}
	return false;
}

GArray *proc_threads(const GArray *pids, bool with_descendants)
{
	g_autoptr(GArray) all = array_of(uint32_t);
	GArray *tids = array_of(uint32_t);

	if (with_descendants)
		add_numbers("/proc", all);
	else
		g_array_append_vals(all, pids->data, pids->len);
	array_each(uint32_t, pid, all) {
		g_autofree char *folder = g_strdup_printf("/proc/%u/task", *pid);

		if (descends_from(*pid, pids))
			add_numbers(folder, tids);
	}
	return tids;
}
