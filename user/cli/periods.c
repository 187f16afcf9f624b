#include "cli/periods.h"

#include <unistd.h>

#include "base/outfile.h"
#include "cli/results.h"
#include "engine/scratch.h"
#include "engine/signals.h"
#include "recording/writer.h"

/* Enough to ride out one slow report. Each has a recording on the disk, beyond --keep. */
#define MAX_WAITING 3

struct periods {
	const struct options *options;
	GThreadPool *writer;
	int64_t named_unix_ns;
	GQueue kept; /* of struct period, oldest first */
	GError *error;
};

static void destroy_period(void *period)
{
	g_free(((struct period *)period)->recording);
	g_free(period);
}

static void delete_oldest(struct periods *periods)
{
	struct period *oldest = g_queue_pop_head(&periods->kept);
	const GPtrArray *outputs = periods->options->outputs;
	g_autofree char *cache = g_strconcat(oldest->recording, ".cache", NULL);

	unlink(oldest->recording);
	unlink(cache);
	for (guint i = 0; i < outputs->len; i++) {
		g_autofree char *path = results_path(outputs->pdata[i], oldest->unix_ns);

		if (strstr(outputs->pdata[i], "%t"))
			unlink(path);
	}
	destroy_period(oldest);
}

static void write_period(void *pointer, void *context)
{
	struct periods *periods = context;
	const struct options *options = periods->options;
	struct period *period = pointer;
	g_autoptr(GError) error = NULL;

	results_write(options, (const char *[]){ period->recording, NULL }, period->unix_ns,
		      options->eager && options->recording, &error);
	if (error && options->session.every_ns)
		warn_once("%s", error->message);
	if (!periods->error)
		periods->error = g_steal_pointer(&error);
	if (!options->recording)
		unlink(period->recording);
	/* Nobody would get the periods to come. */
	if (!options->recording && !options->outputs->len && stream_has_lost_reader(stdout))
		signals_stop();
	if (!options->keep) {
		destroy_period(period);
		return;
	}
	g_queue_push_tail(&periods->kept, period);
	if (periods->kept.length > options->keep)
		delete_oldest(periods);
}

struct periods *periods_create(const struct options *options)
{
	struct periods *periods = g_new0(struct periods, 1);

	periods->options = options;
	periods->writer = g_thread_pool_new(write_period, periods, 1, false, NULL);
	return periods;
}

bool periods_name_next(struct periods *periods, struct period *period, GError **error)
{
	const char *pattern = periods->options->recording;

	/* No two periods may get one name, even if the clock is set back. */
	period->unix_ns = MAX(g_get_real_time() * NS_PER_US, periods->named_unix_ns + NS_PER_MS);
	periods->named_unix_ns = period->unix_ns;
	if (pattern) {
		period->recording = results_path(pattern, period->unix_ns);
		return outfile_check(period->recording, RECORDING_START_BYTES, error);
	}
	const char *folder = scratch_folder(error);

	period->recording =
		folder ? g_strdup_printf("%s/%" PRId64 ".cprof", folder, period->unix_ns) : NULL;
	return folder != NULL;
}

void periods_add(struct periods *periods, struct period *period)
{
	g_thread_pool_push(periods->writer, g_memdup2(period, sizeof(*period)), NULL);
	period->recording = NULL;
}

bool periods_are_behind(struct periods *periods)
{
	if (g_thread_pool_unprocessed(periods->writer) < MAX_WAITING)
		return false;
	warn_once("the outputs fall behind, so a period is made longer; read them sooner, or raise "
		  "--every");
	return true;
}

bool periods_finish(struct periods *periods, GError **error)
{
	g_thread_pool_free(periods->writer, false, true);
	g_queue_clear_full(&periods->kept, destroy_period);
	bool ok = !periods->error;

	if (!ok)
		g_propagate_error(error, periods->error);
	g_free(periods);
	return ok;
}
