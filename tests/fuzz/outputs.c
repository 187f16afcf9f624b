#include "outputs.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "compare/compare.h"
#include "output/diff.h"
#include "output/metrics.h"
#include "output/schedule.h"
#include "pipeline/replay.h"
#include "pprof.pb-c.h"

/* The specimens are tens of kilobytes. */
#define MAX_OUTPUT_BYTES (64 * MIB)

struct output {
	FILE *stream;
	char *text;
	size_t bytes;
};

typedef void checker(const struct output *output);

static FILE *output_begin(struct output *output)
{
	return output->stream = open_memstream(&output->text, &output->bytes);
}

/* `check` may be NULL. */
static void output_end(struct output *output, checker *check)
{
	g_assert_cmpint(fclose(output->stream), ==, 0);
	g_assert_cmpuint(output->bytes, <, MAX_OUTPUT_BYTES);
	if (check)
		check(output);
	free(output->text);
}

static void is_text(const struct output *output)
{
	g_assert_true(g_utf8_validate_len(output->text, output->bytes, NULL));
	for (const char *at = output->text; *at; at++)
		if (g_ascii_iscntrl(*at) && *at != '\n')
			g_error("control byte %d in: %s", *at, output->text);
}

static void parse_json(const char *text, size_t bytes)
{
	json_error_t error;
	json_auto_t *json = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, &error);

	if (!json_is_object(json))
		g_error("%s, at byte %d of: %.*s", error.text, error.position, (int)bytes, text);
}

static void is_json(const struct output *output)
{
	parse_json(output->text, output->bytes);
}

/* The data is one script element's whole content. */
static void is_page(const struct output *output)
{
	const char *data = strstr(output->text, "id=\"data\">");

	g_assert_nonnull(data);
	data = strchr(data, '>') + 1;
	size_t bytes = strcspn(data, "<");

	parse_json(data, bytes);
	g_assert_true(g_str_has_prefix(data + bytes, "</script>"));
}

static void is_svg(const struct output *output)
{
	static const GMarkupParser no_callbacks;
	g_autoptr(GMarkupParseContext) parser =
		g_markup_parse_context_new(&no_callbacks, 0, NULL, NULL);
	g_auto(GStrv) parts = g_strsplit(output->text, "<script>", 2); /* our own has tabs */
	GError *error = NULL;

	is_text(&(struct output){ .text = parts[0], .bytes = strlen(parts[0]) });
	if (g_markup_parse_context_parse(parser, output->text, (gssize)output->bytes, &error))
		g_markup_parse_context_end_parse(parser, &error);
	g_assert_no_error(error);
	g_assert_true(!strstr(output->text, "nan\"") && !strstr(output->text, "inf\""));
}

static void match_lines(const struct output *output, GRegex **form, const char *pattern)
{
	g_auto(GStrv) lines = g_strsplit(output->text, "\n", -1);

	is_text(output);
	*form = *form ?: g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	for (char **line = lines; *line; line++)
		if (line[1] ? !g_regex_match(*form, *line, 0, NULL) : **line)
			g_error("this line is not %s: %s", pattern, *line);
}

/* No empty frame, and no last frame whose end reads as a count. */
static void is_folded(const struct output *output)
{
	static GRegex *form;

	match_lines(output, &form, "^(?!;|.*;;|.* [0-9.]+ \\d+$).*[^;] \\d+$");
}

static void is_folded_twice(const struct output *output)
{
	static GRegex *form;

	match_lines(output, &form, "^(?!;|.*;;).*[^;] \\d+ \\d+$");
}

static void is_metrics(const struct output *output)
{
	static GRegex *form;

	match_lines(output, &form,
		    "^(# .*|\\w+(\\{(\\w+=\"([^\"\\\\]++|\\\\[\"\\\\n])*+\",?)*\\})? [-+.e0-9]+)$");
}

static void is_pprof(const struct output *output)
{
	g_autoptr(GByteArray) plain = g_byte_array_new();
	z_stream zip = { .next_in = (Bytef *)output->text, .avail_in = output->bytes };
	int result = inflateInit2(&zip, MAX_WBITS + 16 /* gzip */);

	for (uint8_t piece[4 * KIB]; result == Z_OK;) {
		zip.next_out = piece;
		zip.avail_out = sizeof(piece);
		result = inflate(&zip, Z_NO_FLUSH);
		g_byte_array_append(plain, piece, sizeof(piece) - zip.avail_out);
	}
	inflateEnd(&zip);
	g_assert_cmpint(result, ==, Z_STREAM_END);
	Pprof__Profile *profile = pprof__profile__unpack(NULL, plain->len, plain->data);

	g_assert_nonnull(profile);
	for (size_t i = 0; i < profile->n_samples; i++) {
		g_assert_cmpuint(profile->samples[i]->n_values, ==, profile->n_columns);
		for (size_t at = 0; at < profile->samples[i]->n_location_ids; at++)
			g_assert_cmpuint(profile->samples[i]->location_ids[at] - 1, <,
					 profile->n_locations);
	}
	pprof__profile__free_unpacked(profile, NULL);
}

static checker *checker_of(const char *name)
{
	static const struct {
		const char *name;
		checker *check;
	} checkers[] = { { "text", is_text },	{ "folded", is_folded },   { "svg", is_svg },
			 { "pprof", is_pprof }, { "speedscope", is_json }, { "trace", is_json },
			 { "json", is_json },	{ "html", is_page } };

	for (size_t i = 0; i < G_N_ELEMENTS(checkers); i++)
		if (g_str_equal(checkers[i].name, name))
			return checkers[i].check;
	g_error("the format %s has no check", name);
}

/* What was written from a recording that then proved damaged is thrown away. */
void check_format(const struct format *format, const struct report *report)
{
	struct output output;

	format->write(output_begin(&output), report);
	output_end(&output, job_check(report->job, NULL) ? checker_of(format->name) : NULL);
}

void check_metrics(const struct diagnosis *diagnosis)
{
	struct output output;

	write_metrics(output_begin(&output), diagnosis, &(struct running_totals){ 0 });
	output_end(&output, is_metrics);
}

void check_diff(const struct report *before, const struct report *after)
{
	static const struct {
		void (*write)(FILE *out, const struct diff_report *report);
		checker *check;
	} formats[] = { { write_diff_text, is_text },
			{ write_diff_json, is_json },
			{ write_diff_folded, is_folded_twice },
			{ write_diff_svg, is_svg } };
	struct compared_run runs[] = { { before->job, before->diagnosis },
				       { after->job, after->diagnosis } };
	g_autoptr(comparison_t) comparison =
		comparison_create(runs, before->selection, DEFAULT_NOISE_FLOOR);
	struct output output;

	if (!job_check(before->job, NULL) || !job_check(after->job, NULL))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		formats[i].write(output_begin(&output),
				 &(struct diff_report){ comparison, .files = { "a", "b" } });
		output_end(&output, formats[i].check);
	}
}

static void check_order(const struct pipeline *pipeline, const GPtrArray *rules,
			const struct order *order)
{
	g_autofree int *places = g_new0(int, pipeline->count);
	int place = 0;

	array_each(int, index, order->sequence) {
		g_assert_cmpint(places[*index], ==, 0);
		places[*index] = ++place;
	}
	g_assert_cmpint(place, ==, pipeline->count);
	for (int i = 0; i < pipeline->count; i++)
		if (pipeline->fragments[i].dependency != NO_FRAGMENT)
			g_assert_cmpint(places[pipeline->fragments[i].dependency], <, places[i]);
	for (guint i = 0; i < rules->len; i++) {
		const GPtrArray *labels = ((struct order_rule *)rules->pdata[i])->labels;

		for (guint at = 1; at < labels->len; at++)
			g_assert_cmpint(places[pipeline_find(pipeline, labels->pdata[at - 1])], <,
					places[pipeline_find(pipeline, labels->pdata[at])]);
	}
}

static void check_replay(const struct pipeline *pipeline, const struct order *order,
			 const struct span *spans)
{
	g_autofree int64_t *free_ns = g_new0(int64_t, pipeline->stages->len);

	array_each(struct precedence, link, order->precedences)
		g_assert_cmpint(spans[link->first].end_ns, <=, spans[link->second].begin_ns);
	array_each(int, index, order->sequence) {
		int lane = pipeline->fragments[*index].lane;

		g_assert_cmpint(free_ns[lane], <=, spans[*index].begin_ns);
		g_assert_cmpint(spans[*index].begin_ns, <=, spans[*index].end_ns);
		free_ns[lane] = spans[*index].end_ns;
	}
}

bool check_schedule(const struct pipeline *pipeline, const GPtrArray *rules)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(order_t) order = order_create(pipeline, rules, &error);
	struct output output;

	if (!order) {
		check_error(error);
		return false;
	}
	g_autofree struct span *spans = replay(pipeline, order, &error);
	const struct span *observed = pipeline->typical->spans;
	struct schedule_report report = { pipeline,
					  { observed, measure_step(pipeline, observed) },
					  .violations = check_steps(pipeline, order),
					  .rules = rules->len };

	check_order(pipeline, rules, order);
	if (spans) {
		check_replay(pipeline, order, spans);
		report.predicted = (struct shown_step){ spans, measure_step(pipeline, spans) };
		write_schedule_text(output_begin(&output), &report);
		output_end(&output, is_text);
	} else {
		check_error(error);
	}
	write_check_text(output_begin(&output), &report);
	output_end(&output, is_text);
	write_schedule_json(output_begin(&output), &report);
	output_end(&output, is_json);
	g_array_unref(report.violations.list);
	return spans != NULL;
}
