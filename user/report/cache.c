/* A file has a line for each entry, newest first: its key, its JSON's checksum, the JSON. */
#include "report/cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"
#include "diagnosis/diagnosis_json.h"
#include "recording/file.h"

#define MAX_DIAGNOSES 8
#define MAX_FILE_BYTES (256 * MIB)

/*
 * Parsed JSON takes many times the memory of its text, so a small recording gets no large cache.
 * A diagnosis has series of a bounded length, and some ten bytes for each byte of a thread's row.
 */
#define SERIES_BYTES (4 * MIB)
#define BYTES_PER_RECORDED_BYTE 16

/* The charts of a smaller recording are made in a fifth of a second. */
#define MIN_BYTES_FOR_CHARTS (16 * MIB)

struct cache {
	char *path;
	struct stat recording;
	char *key;
	char **lines;
	int max_entries;
	size_t max_line_bytes;
};

static void cache_clear(struct cache *cache)
{
	g_free(cache->path);
	g_free(cache->key);
	g_strfreev(cache->lines);
}

typedef struct cache cache_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(cache_t, cache_clear)

/* NULL if a recording may still change. Size and time catch one that was edited with SQL. */
static char *make_key(const struct job *job, const struct selection *selection)
{
	g_autoptr(GString) text = g_string_new(CPROF_VERSION " " G_STRINGIFY(ANALYSIS_VERSION) " ");

	for (uint32_t host = 0; host < job->hosts; host++) {
		const struct stat *file = &job->readers[host]->file;

		if (!job_run(job, host)->finished)
			return NULL;
		g_string_append_printf(text, "%s %jd %jd.%ld ", job_run(job, host)->id,
				       (intmax_t)file->st_size, (intmax_t)file->st_mtim.tv_sec,
				       file->st_mtim.tv_nsec);
	}
	g_autofree char *filters = selection_key(selection);

	g_string_append(text, filters);
	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
}

/* In a shared folder, someone who cannot touch the recording could plant a cache beside it. */
static char **read_lines(const struct cache *cache)
{
	auto_close int fd = open(cache->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) || !S_ISREG(file.st_mode) ||
	    (size_t)file.st_size > MAX_FILE_BYTES ||
	    (file.st_uid != cache->recording.st_uid && file.st_uid != geteuid()))
		return g_new0(char *, 1);
	g_autofree char *text = g_malloc0(file.st_size + 1);

	return g_strsplit(read(fd, text, file.st_size) > 0 ? text : "", "\n",
			  cache->max_entries + 1);
}

static char *make_line(const char *key, const char *json)
{
	g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_MD5, json, -1);

	return g_strjoin(" ", key, checksum, json, NULL);
}

static size_t size_of(const struct job *job)
{
	size_t bytes = 0;

	for (uint32_t host = 0; host < job->hosts; host++)
		bytes += job->readers[host]->size_bytes;
	return bytes;
}

/* False if this job can have none. */
static bool cache_open(struct cache *cache, const struct job *job,
		       const struct selection *selection, const char *ending, int max_entries)
{
	*cache = (struct cache){ .path = g_strconcat(job->readers[0]->path, ending, NULL),
				 .recording = job->readers[0]->file,
				 .key = make_key(job, selection),
				 .max_entries = max_entries,
				 .max_line_bytes =
					 SERIES_BYTES + BYTES_PER_RECORDED_BYTE * size_of(job) };
	cache->lines = cache->key ? read_lines(cache) : NULL;
	return cache->key != NULL;
}

static const char *look_up(const struct cache *cache)
{
	for (char **line = cache->lines; *line; line++) {
		if (!g_str_has_prefix(*line, cache->key) || strlen(*line) > cache->max_line_bytes)
			continue;
		const char *text = strchr(*line, '{');
		g_autofree char *sound = text ? make_line(cache->key, text) : NULL;

		if (g_strcmp0(sound, *line) == 0)
			return text;
	}
	return NULL;
}

static void store(const struct cache *cache, const char *text)
{
	g_autofree char *line = make_line(cache->key, text);
	struct outfile file = { 0 };

	if (!outfile_replace(&file, cache->path, NULL))
		return;
	/* It tells as much as the recording, so the same people may read it. */
	if ((geteuid() == 0 &&
	     fchown(fileno(file.stream), cache->recording.st_uid, cache->recording.st_gid)) ||
	    fchmod(fileno(file.stream), cache->recording.st_mode & 0666)) {
		outfile_abandon(&file);
		return;
	}
	fprintf(file.stream, "%s\n", line);
	for (char **old = cache->lines; *old && old < cache->lines + cache->max_entries - 1; old++)
		if (**old && !g_str_has_prefix(*old, cache->key))
			fprintf(file.stream, "%s\n", *old);
	outfile_commit(&file, NULL);
}

struct diagnosis *diagnose_cached(struct job *job, const struct diagnose_options *options,
				  GError **error)
{
	g_auto(cache_t) cache = { 0 };

	if (!cache_open(&cache, job, &options->selection, CACHE_ENDING, MAX_DIAGNOSES))
		return diagnose(job, options, error);
	const char *known = look_up(&cache);
	g_autoptr(json_t) json = known ? json_loads(known, 0, NULL) : NULL;
	struct diagnosis *diagnosis = json ? diagnosis_from_json(json) : NULL;

	if (diagnosis) {
		diagnosis->cached = true;
		return diagnosis;
	}
	diagnosis = diagnose(job, options, error);
	if (diagnosis && diagnosis->coverage.complete) {
		g_autoptr(json_t) fresh = diagnosis_to_full_json(diagnosis);
		g_autofree char *text = json_dumps(fresh, JSON_COMPACT);

		store(&cache, text);
	}
	return diagnosis;
}

char *charts_cached(struct job *job, const struct selection *selection,
		    char *(*make)(const void *context), const void *context)
{
	g_auto(cache_t) cache = { 0 };

	if (size_of(job) < MIN_BYTES_FOR_CHARTS ||
	    !cache_open(&cache, job, selection, CHARTS_ENDING, 1))
		return make(context);
	char *text = g_strdup(look_up(&cache));

	if (text)
		return text;
	text = make(context);
	if (job_check(job, NULL))
		store(&cache, text);
	return text;
}
