#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Samples queue up while we wait. The library looks at the time about once a second. */
#define MAX_FETCH_NS (3 * NS_PER_S)

/* A server that is down would otherwise cost that much for every library on the machine. */
#define MAX_TIMEOUTS 2

/* Loaded on demand, since with curl it brings some thirty libraries into the process. */
static struct {
	bool tried;
	void *client;
	int (*find)(void *client, const unsigned char *id, int id_bytes, char **path);
	int64_t deadline_ns;
	int timeouts;
} library;

static int is_overdue(G_GNUC_UNUSED void *client, G_GNUC_UNUSED long done, G_GNUC_UNUSED long total)
{
	return now_ns() > library.deadline_ns;
}

static void load_library(void)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
	void *(*begin)(void) = handle ? dlsym(handle, "debuginfod_begin") : NULL;
	void (*watch)(void *, int (*)(void *, long, long)) =
		handle ? dlsym(handle, "debuginfod_set_progressfn") : NULL;

	library.tried = true;
	library.find = handle ? dlsym(handle, "debuginfod_find_debuginfo") : NULL;
	library.client = begin && watch && library.find ? begin() : NULL;
	if (library.client)
		watch(library.client, is_overdue);
	else
		warn_once("DEBUGINFOD_URLS is set but libdebuginfod cannot be loaded; install it");
}

int debuginfod_fetch(GBytes *build_id, const char *path)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !*urls || library.timeouts >= MAX_TIMEOUTS)
		return -1;
	if (!library.tried)
		load_library();
	if (!library.client)
		return -1;
	library.deadline_ns = now_ns() + MAX_FETCH_NS;
	int fd = library.find(library.client, g_bytes_get_data(build_id, NULL),
			      (int)g_bytes_get_size(build_id), NULL);

	if (fd < 0 && now_ns() > library.deadline_ns)
		warn_once("debuginfod was too slow with %s%s; fetch debug files beforehand with "
			  "debuginfod-find",
			  path, ++library.timeouts < MAX_TIMEOUTS ? "" : ", and is asked no more");
	return MAX(fd, -1);
}
