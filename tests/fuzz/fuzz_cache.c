/* A damaged cache beside a sound recording, mostly with a checksum that fits the damage. */
#include <string.h>

#include "diagnosis/diagnosis_json.h"
#include "outputs.h"
#include "report/cache.h"
#include "specimens.h"

#define MAX_HARMS 12

struct cached {
	char *path, *key;
	json_t *json;
	struct report report;
};

static struct cached caches[SPECIMEN_HOST + 1];
static const struct diagnose_options no_filters;

static json_t *take_value(struct fuzz_input *input, const json_t *old)
{
	bool keeps_type = take_choice(input, 32) != 1;
	json_type type = keeps_type ? json_typeof(old) : take_choice(input, JSON_NULL + 1);

	if (type == JSON_INTEGER)
		return json_integer(take_extreme(input));
	if (type == JSON_REAL) {
		static const double scales[] = { 1, 0.1, 1e-300, 1e280 };
		double scale = TAKE_ONE_OF(input, scales);

		return json_real(scale * (double)take_extreme(input));
	}
	if (type == JSON_STRING) {
		g_autofree char *text = take_text(input);

		return json_string_nocheck(text);
	}
	if (type == JSON_TRUE || type == JSON_FALSE)
		return json_boolean(type == JSON_FALSE);
	return type == JSON_ARRAY    ? json_array()
	       : type == JSON_OBJECT ? json_object()
				     : json_null();
}

/* Goes down to a value, and replaces it. On the way, a list may be emptied or grow. */
static void do_harm(struct fuzz_input *input, json_t *at)
{
	for (json_t *child;; at = child) {
		size_t count = json_is_array(at) ? json_array_size(at) : json_object_size(at);
		size_t index = take_number(input, 1) % count;
		void *member = json_object_iter(at);

		for (size_t i = 0; member && i < index; i++)
			member = json_object_iter_next(at, member);
		child = member ? json_object_iter_value(member) : json_array_get(at, index);
		unsigned twist = take_choice(input, 16);

		if (!member && twist == 0)
			json_array_append_new(at, json_deep_copy(child));
		if (json_object_size(child) || (json_array_size(child) && twist != 1))
			continue;
		if (member)
			json_object_iter_set_new(at, member, take_value(input, child));
		else
			json_array_set_new(at, index, take_value(input, child));
		return;
	}
}

static void write_damaged(struct fuzz_input *input, const struct cached *cached)
{
	g_autoptr(json_t) json = json_deep_copy(cached->json);
	bool flips = take_choice(input, 16) == 1;

	for (int harm = 0; !flips && input->bytes && harm < MAX_HARMS; harm++)
		do_harm(input, json);
	g_autofree char *text = json_dumps(json, JSON_COMPACT) ?: g_strdup("{\"\xff\"}");
	g_autofree char *checksum = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
	g_autofree char *line = g_strdup_printf("%s %s %s\n", cached->key, checksum, text);
	size_t bytes = strlen(line);

	while (flips && input->bytes) {
		size_t at = take_number(input, 2) % bytes;

		line[at] = (char)take_number(input, 1);
	}
	write_file(cached->path, line, bytes);
}

static bool run(struct fuzz_input *input)
{
	const struct cached *cached = &TAKE_ONE_OF(input, caches);
	struct report report = cached->report;
	const struct format *format;

	write_damaged(input, cached);
	g_autoptr(diagnosis_t) diagnosis = diagnose_cached(report.job, &no_filters, NULL);

	g_assert_nonnull(diagnosis);
	if (!diagnosis->cached) {
		g_autoptr(json_t) anew = diagnosis_to_full_json(diagnosis);

		g_assert_true(json_equal(anew, cached->json));
		return false;
	}
	report.diagnosis = diagnosis;
	for (size_t i = 0; (format = format_at(i)); i++)
		if (format->needs == NEEDS_DIAGNOSIS)
			check_format(format, &report);
	check_metrics(diagnosis);
	check_diff(&cached->report, &report);
	check_diff(&report, &cached->report);
	return true;
}

static void fill_cache(struct cached *cached, enum specimen specimen)
{
	const char *other = specimen == SPECIMEN_HOST ? specimen_path(SPECIMEN_OTHER_HOST) : NULL;
	struct job *job = job_open((const char *[]){ specimen_path(specimen), other, NULL }, NULL);

	cached->report = (struct report){ job, &no_filters.selection,
					  .diagnosis = diagnose_cached(job, &no_filters, NULL) };
	cached->json = diagnosis_to_full_json(cached->report.diagnosis);
	cached->path = g_strconcat(specimen_path(specimen), ".cache", NULL);
	g_assert_true(g_file_get_contents(cached->path, &cached->key, NULL, NULL));
	cached->key[strcspn(cached->key, " ")] = '\0';
}

static void set_up(GPtrArray *seeds)
{
	for (enum specimen specimen = 0; specimen < G_N_ELEMENTS(caches); specimen++) {
		fill_cache(&caches[specimen], specimen);
		put_number(add_seed(seeds), specimen, 2);
	}
}

const struct fuzz_target fuzz_target = { "a damaged cache is computed anew, or can be shown", 200,
					 set_up, run };
