#include "cli/periods.h"

#include <unistd.h>

#include "base/outfile.h"
#include "cli/results.h"
#include "engine/scratch.h"
#include "engine/signals.h"
#include "recording/writer.h"

/* Enough to ride out one slow report. Each has a recording on the disk, beyond --keep. */
#define MAX_WAITING 3

/* The files of a period, for --keep to delete. */
struct kept {
	char *recording;
	int64_t unix_ns;
};

struct periods {
	const struct options *options;
	const struct reporter *reporter;
	GThreadPool
		*writer; /* NULL at first, since its thread must not have our first privileges */
	int64_t named_unix_ns;
	GQueue kept; /* of struct kept, oldest first */
	GError *error;
};

static void destroy_kept(void *kept)
{
	g_free(((struct kept *)kept)->recording);
	g_free(kept);
}

static void delete_oldest(struct periods *periods)
{
	struct kept *oldest = g_queue_pop_head(&periods->kept);
	const GPtrArray *outputs = periods->options->outputs;
	g_autofree char *cache = g_strconcat(oldest->recording, CACHE_ENDING, NULL);
	g_autofree char *charts = g_strconcat(oldest->recording, CHARTS_ENDING, NULL);

	outfile_remove(oldest->recording);
	outfile_remove(cache);
	outfile_remove(charts);
	for (guint i = 0; i < outputs->len; i++) {
		g_autofree char *path = results_path(outputs->pdata[i], oldest->unix_ns);

		if (strstr(outputs->pdata[i], "%t"))
			outfile_remove(path);
	}
	destroy_kept(oldest);
}

static void keep(struct periods *periods, const struct period *period)
{
	struct kept kept = { .recording = g_strdup(period->file->path),
			     .unix_ns = period->unix_ns };

	g_queue_push_tail(&periods->kept, g_memdup2(&kept, sizeof(kept)));
	if (periods->kept.length > periods->options->keep)
		delete_oldest(periods);
}

static void write_period(void *pointer, void *context)
{
	struct periods *periods = context;
	const struct options *options = periods->options;
	g_autofree struct period *period = pointer;
	g_autoptr(GError) error = NULL;

	if (options->recording)
		recording_file_follow(period->file);
	reporter_report(periods->reporter, period->file, period->unix_ns, &error);
	if (error && options->session.every_ns)
		warn_once("%s", error->message);
	if (!periods->error)
		periods->error = g_steal_pointer(&error);
	if (!options->recording)
		unlink(period->file->path);
	/* Nobody would get the periods to come. */
	if (!options->recording && !options->outputs->len && stream_has_lost_reader(stdout))
		signals_stop();
	if (options->keep)
		keep(periods, period);
	recording_file_release(period->file);
}

struct periods *periods_create(const struct options *options, const struct reporter *reporter)
{
	struct periods *periods = g_new0(struct periods, 1);

	periods->options = options;
	periods->reporter = reporter;
	return periods;
}

/* NULL if there is no room for a recording. */
static char *path_for(const char *pattern, int64_t unix_ns, GError **error)
{
	if (pattern) {
		g_autofree char *path = results_path(pattern, unix_ns);

		return outfile_check(path, RECORDING_START_BYTES, error) ? g_steal_pointer(&path)
									 : NULL;
	}
	const char *folder = scratch_folder(error);

	return folder ? g_strdup_printf("%s/%" PRId64 ".cprof", folder, unix_ns) : NULL;
}

bool periods_claim_next(struct periods *periods, struct period *period, GError **error)
{
	/* No two periods may get one name, even if the clock is set back. */
	period->unix_ns = MAX(g_get_real_time() * NS_PER_US, periods->named_unix_ns + NS_PER_MS);
	periods->named_unix_ns = period->unix_ns;
	g_autofree char *path = path_for(periods->options->recording, period->unix_ns, error);

	period->file = path ? recording_file_claim(path, error) : NULL;
	return period->file != NULL;
}

void periods_add(struct periods *periods, struct period *period)
{
	periods->writer =
		periods->writer ?: g_thread_pool_new(write_period, periods, 1, false, NULL);
	g_thread_pool_push(periods->writer, g_memdup2(period, sizeof(*period)), NULL);
	period->file = NULL;
}

bool periods_are_behind(struct periods *periods)
{
	if (!periods->writer || g_thread_pool_unprocessed(periods->writer) < MAX_WAITING)
		return false;
	warn_once("the outputs fall behind, so a period is made longer; read them sooner, or raise "
		  "--every");
	return true;
}

bool periods_finish(struct periods *periods, GError **error)
{
	if (periods->writer)
		g_thread_pool_free(periods->writer, false, true);
	g_queue_clear_full(&periods->kept, destroy_kept);
	bool ok = !periods->error;

	if (!ok)
		g_propagate_error(error, periods->error);
	g_free(periods);
	return ok;
}
