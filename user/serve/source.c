#include "serve/source.h"

#include "model/timeline.h"
#include "report/cache.h"

/* Readers of the recordings at once: one slow request must not hold up all others. */
#define MAX_TURNS 2
#define MAX_QUEUE_US (30 * G_TIME_SPAN_SECOND)

/* A live recording moves on twice a second, and this bounds what eager clients can cost. */
#define LIVE_FRESH_US (1500 * G_TIME_SPAN_MILLISECOND)
#define MAX_KEPT 8

/*
 * SQLite rewinds a live recording's log only after a commit that no reader overlaps. So readers
 * who have left no gap for long must rest for two commits, or the log would grow without end.
 */
#define MAX_BUSY_US (15 * G_TIME_SPAN_SECOND)
#define REST_US (1200 * G_TIME_SPAN_MILLISECOND)

/* A recorder that is this far behind the clock has stalled. */
#define MAX_LAG_NS (10 * NS_PER_S)
#define LAG_POLL_NS (50 * NS_PER_MS)

struct shared_diagnosis {
	int64_t done_us; /* 0 while it is being computed */
	struct diagnosis *diagnosis;
	char *run_ids; /* of the recordings that it is of */
	GError *error;
};

struct source {
	struct source_options options;
	GThread *eager;
	GMutex lock;
	GCond changed;
	GHashTable *shared; /* by selection */
	int turns;
	int64_t busy_since_us, idle_since_us;
	int64_t diagnoses;
	bool stopping;
};

#define LOCK_SCOPE(source)                                                                         \
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(source)->lock)

static bool take_turn(struct source *source, GError **error)
{
	LOCK_SCOPE(source);
	int64_t now_us = g_get_monotonic_time(), limit_us = now_us + MAX_QUEUE_US;

	for (; !source->stopping && now_us < limit_us; now_us = g_get_monotonic_time()) {
		if (!source->turns && now_us >= source->idle_since_us + REST_US)
			source->busy_since_us = now_us;
		if (source->turns < MAX_TURNS &&
		    (!source->options.live || now_us < source->busy_since_us + MAX_BUSY_US)) {
			source->turns++;
			return true;
		}
		g_cond_wait_until(&source->changed, &source->lock,
				  source->turns ? limit_us : source->idle_since_us + REST_US);
	}
	g_set_error_literal(error, SOURCE_BUSY, 0, "the server is busy or stopping; ask again");
	return false;
}

static void end_turn(struct source *source)
{
	LOCK_SCOPE(source);

	source->turns--;
	source->idle_since_us = g_get_monotonic_time();
	g_cond_broadcast(&source->changed);
}

static void clear_shared(void *item)
{
	struct shared_diagnosis *shared = item;

	g_clear_pointer(&shared->diagnosis, diagnosis_destroy);
	g_free(shared->run_ids);
	g_clear_error(&shared->error);
}

void shared_diagnosis_release(struct shared_diagnosis *shared)
{
	g_atomic_rc_box_release_full(shared, clear_shared);
}

const struct diagnosis *shared_diagnosis_get(const struct shared_diagnosis *shared)
{
	return shared->diagnosis;
}

static gboolean is_stale(G_GNUC_UNUSED void *key, void *item, G_GNUC_UNUSED void *context)
{
	const struct shared_diagnosis *shared = item;

	return shared->done_us && g_get_monotonic_time() > shared->done_us + LIVE_FRESH_US;
}

/* Another thread's finished result, or else a new, empty one that the caller must publish. */
static struct shared_diagnosis *join_or_claim(struct source *source, const char *key)
{
	LOCK_SCOPE(source);

	g_hash_table_foreach_remove(source->shared, is_stale, NULL);
	struct shared_diagnosis *shared = g_hash_table_lookup(source->shared, key);

	if (!shared) {
		shared = g_atomic_rc_box_new0(struct shared_diagnosis);
		g_hash_table_insert(source->shared, g_strdup(key), g_atomic_rc_box_acquire(shared));
		return shared;
	}
	shared = g_atomic_rc_box_acquire(shared);
	while (!shared->done_us)
		g_cond_wait(&source->changed, &source->lock);
	return shared;
}

/* A recording's is not kept here: the cache knows when the file has been replaced. */
static void publish(struct source *source, const char *key, struct shared_diagnosis *shared)
{
	LOCK_SCOPE(source);

	shared->done_us = g_get_monotonic_time();
	source->diagnoses += shared->diagnosis && !shared->diagnosis->cached;
	if (!source->options.live || shared->error || g_hash_table_size(source->shared) > MAX_KEPT)
		g_hash_table_remove(source->shared, key);
	g_cond_broadcast(&source->changed);
}

static char *run_ids_of(const struct job *job)
{
	GString *ids = g_string_new(NULL);

	for (uint32_t host = 0; host < job->hosts; host++)
		g_string_append(ids, job_run(job, host)->id);
	return g_string_free(ids, false);
}

/* A page must not show the stacks of one job under the verdict on another. */
static bool check_same_runs(const struct shared_diagnosis *shared, const struct job *job,
			    GError **error)
{
	g_autofree char *ids = run_ids_of(job);

	if (!shared || g_str_equal(ids, shared->run_ids))
		return true;
	g_set_error_literal(error, SOURCE_BUSY, 0,
			    "the recording has just been replaced; ask again");
	return false;
}

static struct diagnose_options how_to_diagnose(const struct source *source,
					       const struct selection *selection)
{
	return (struct diagnose_options){ .selection = *selection,
					  .deadline_ns = source->options.deadline_ns,
					  .threads = source->options.threads,
					  .live = source->options.live };
}

static struct job *open_job(const struct source *source, const struct selection *selection,
			    GError **error)
{
	struct job *job = job_open(source->options.paths, error);

	if (job)
		selection_narrow(selection, job);
	return job;
}

static struct diagnosis *compute(struct source *source, const struct selection *selection,
				 char **run_ids, GError **error)
{
	const struct source_options *options = &source->options;
	struct diagnose_options how = how_to_diagnose(source, selection);
	struct diagnosis *diagnosis = NULL;

	if (!take_turn(source, error))
		return NULL;
	struct job *job = open_job(source, selection, error);

	if (job) {
		diagnosis = (options->use_cache ? diagnose_cached : diagnose)(job, &how, error);
		*run_ids = run_ids_of(job);
		job_close(job);
	}
	end_turn(source);
	return diagnosis;
}

struct shared_diagnosis *source_diagnose(struct source *source, const struct selection *selection,
					 GError **error)
{
	g_autofree char *key = selection_key(selection);
	g_autoptr(shared_diagnosis_t) shared = join_or_claim(source, key);

	if (!shared->done_us) {
		shared->diagnosis = compute(source, selection, &shared->run_ids, &shared->error);
		publish(source, key, shared);
	}
	if (shared->diagnosis)
		return g_steal_pointer(&shared);
	g_propagate_error(error, g_error_copy(shared->error));
	return NULL;
}

bool source_write(struct source *source, const struct format *format,
		  const struct selection *selection, unsigned roots, FILE *out, GError **error)
{
	g_autoptr(shared_diagnosis_t) shared =
		format->needs == NEEDS_DIAGNOSIS ? source_diagnose(source, selection, error) : NULL;

	if ((format->needs == NEEDS_DIAGNOSIS && !shared) || !take_turn(source, error))
		return false;
	struct job *job = open_job(source, selection, error);
	struct diagnose_options how = how_to_diagnose(source, selection);
	g_autoptr(diagnosis_t) brief = job && !shared ? diagnose_briefly(job, &how, error) : NULL;
	struct report report = { .job = job,
				 .selection = selection,
				 .roots = roots,
				 .served = true,
				 .diagnosis = shared ? shared->diagnosis : brief };
	bool ok = job && report.diagnosis && job_check(job, error) &&
		  check_same_runs(shared, job, error);

	if (ok)
		format->write(out, &report);
	ok = ok && job_check(job, error);
	g_clear_pointer(&job, job_close);
	end_turn(source);
	return ok;
}

bool source_wait(struct source *source, int64_t span_ns)
{
	LOCK_SCOPE(source);
	int64_t end_us = g_get_monotonic_time() + span_ns / NS_PER_US;

	while (!source->stopping && g_cond_wait_until(&source->changed, &source->lock, end_us))
		continue;
	return !source->stopping;
}

int64_t source_window_ns(const struct source *source)
{
	return source->options.window_ns;
}

bool source_wait_until(struct source *source, int64_t time_ns, GError **error)
{
	for (int64_t span_ns = time_ns - now_ns();
	     source_wait(source, span_ns) && now_ns() < time_ns + MAX_LAG_NS;
	     span_ns = LAG_POLL_NS) {
		struct reader *reader = reader_open(source->options.paths[0], error);

		if (!reader)
			return false;
		int64_t end_ns = reader->run.end_ns;

		reader_close(reader);
		if (end_ns >= time_ns)
			return true;
	}
	g_set_error_literal(error, SOURCE_BUSY, 0, "the recording stalled or ended; ask again");
	return false;
}

/* A live recording is empty at first. A failure is left for the first request to meet. */
static void *diagnose_ahead(void *context)
{
	struct source *source = context;
	G_GNUC_UNUSED g_autoptr(shared_diagnosis_t) shared =
		source_wait(source, source->options.live ? NS_PER_S : 0)
			? source_diagnose(source, &(struct selection){ 0 }, NULL)
			: NULL;

	return NULL;
}

struct source *source_create(const struct source_options *options)
{
	struct source *source = g_new0(struct source, 1);

	source->options = *options;
	source->shared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)shared_diagnosis_release);
	g_mutex_init(&source->lock);
	g_cond_init(&source->changed);
	if (options->eager)
		source->eager = g_thread_new("cprof-bpf", diagnose_ahead, source);
	return source;
}

void source_stop(struct source *source)
{
	LOCK_SCOPE(source);

	source->stopping = true;
	g_cond_broadcast(&source->changed);
}

void source_destroy(struct source *source)
{
	source_stop(source);
	g_clear_pointer(&source->eager, g_thread_join);
	g_hash_table_unref(source->shared);
	g_cond_clear(&source->changed);
	g_mutex_clear(&source->lock);
	g_free(source);
}

int64_t source_diagnoses(struct source *source)
{
	LOCK_SCOPE(source);

	return source->diagnoses;
}
