#include "engine/live.h"

#include <sys/eventfd.h>

#include "engine/scratch.h"
#include "engine/session.h"
#include "engine/signals.h"

struct live {
	struct child child;
	struct session *session;
	char *path;
	int64_t span_ns;
	int end_fd;
	GThread *thread;
	GError *error;
	GMutex lock;
	struct progress progress;
};

static void *record(void *context)
{
	struct live *live = context;

	while (session_advance(live->session, &live->error)) {
		session_prune(live->session, live->span_ns);
		g_mutex_lock(&live->lock);
		live->progress = session_progress(live->session);
		g_mutex_unlock(&live->lock);
	}
	if (!live->error)
		session_check_wanted(live->session, &live->error);
	eventfd_write(live->end_fd, 1);
	return NULL;
}

struct live *live_start(const struct session_options *options, int64_t span_ns, int *failure_status,
			GError **error)
{
	struct live *live = g_new0(struct live, 1);
	const char *folder = NULL;

	live->span_ns = span_ns;
	live->end_fd = eventfd(0, EFD_CLOEXEC);
	if (!options->command || child_fork(&live->child, options->command, error)) {
		signals_catch(live->child.pid);
		folder = scratch_folder(error);
	}
	if (folder) {
		live->path = g_build_filename(folder, "live.cprof", NULL);
		g_autoptr(recording_file_t) file = recording_file_claim(live->path, error);

		if (file)
			live->session = session_start(
				options, options->command ? &live->child : NULL, file, error);
	}
	if (!live->session) {
		if (options->command)
			*failure_status = live->child.failure_status;
		live_finish(live, NULL);
		return NULL;
	}
	live->thread = g_thread_new("cprof-bpf", record, live);
	return live;
}

bool live_finish(struct live *live, GError **error)
{
	signals_stop();
	g_clear_pointer(&live->thread, g_thread_join);
	g_clear_pointer(&live->session, session_destroy);
	scratch_remove();
	if (live->child.pid > 0) {
		child_end(&live->child);
		child_wait(&live->child);
	}
	bool ok = !live->error;

	if (!ok)
		g_propagate_error(error, live->error);
	close_fd(&live->end_fd);
	g_free(live->path);
	g_free(live);
	return ok;
}

int live_command_status(struct live *live)
{
	if (live->child.pid <= 0 || child_is_running(&live->child))
		return 0;
	int status = child_wait(&live->child);

	live->child.pid = 0;
	return status;
}

const char *live_path(const struct live *live)
{
	return live->path;
}

struct progress live_progress(struct live *live)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&live->lock);

	return live->progress;
}

int live_end_fd(const struct live *live)
{
	return live->end_fd;
}
