/* A sampled profile for each thread, in the order of time. */
#include <string.h>

#include "diagnosis/diagnosis_json.h"
#include "output/formats.h"
#include "output/json_list.h"
#include "output/labels.h"

#define SCHEMA "https://www.speedscope.app/file-format-schema.json"

struct writer {
	FILE *out;
	const struct profile *profile;
	unsigned roots;
	json_t *frames;	     /* that all profiles share */
	GHashTable *indexes; /* of the frames: a label and source -> index + 1 */
};

static json_t *frame_index(struct writer *writer, const struct frame *frame)
{
	g_autoptr(GString) label = g_string_new(NULL);

	append_label(label, frame);
	g_autofree char *key = g_strconcat(label->str, "\n", frame->source, NULL);
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->indexes, key));

	if (!number) {
		json_array_append_new(writer->frames,
				      json_pack("{ss ss* so*}", "name", label->str, "file",
						*frame->source ? frame->source : NULL, "line",
						frame->line ? json_integer(frame->line) : NULL));
		number = json_array_size(writer->frames);
		g_hash_table_insert(writer->indexes, g_steal_pointer(&key),
				    GSIZE_TO_POINTER(number));
	}
	return json_integer((json_int_t)number - 1);
}

static json_t *stack_of(struct writer *writer, const struct profile_row *row)
{
	g_autoptr(GArray) frames = array_of(struct frame);
	json_t *stack = json_array();

	profile_frames(writer->profile, row, writer->roots, frames);
	array_each(struct frame, frame, frames)
		json_array_append_new(stack, frame_index(writer, frame));
	return stack;
}

static bool look_alike(const struct profile_row *a, const struct profile_row *b)
{
	return a->node == b->node && a->state == b->state && a->core == b->core &&
	       a->step == b->step && a->fragment == b->fragment;
}

/* Returns the samples in it. */
static int64_t write_profile(struct writer *writer, const char *name,
			     const struct profile_row *rows, size_t count)
{
	const struct job *job = writer->profile->job;
	struct json_list stacks = { .out = writer->out };
	json_auto_t *weights = json_array(), *title = json_string(name);
	int64_t total = 0;

	fprintf(writer->out, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":",
		*job_run(job, 0)->event ? "none" : "nanoseconds");
	json_dumpf(title, writer->out, JSON_ENCODE_ANY);
	fputs(",\"samples\":[", writer->out);
	for (size_t first = 0, end = 0; first < count && !ferror(writer->out); first = end) {
		int64_t samples = 0;

		while (end < count && look_alike(&rows[first], &rows[end]))
			samples += rows[end++].count;
		json_list_put(&stacks, stack_of(writer, &rows[first]));
		json_array_append_new(weights, json_integer(samples_worth(job, samples)));
		total += samples;
	}
	fputs("],\n\"weights\":", writer->out);
	json_dumpf(weights, writer->out, JSON_COMPACT);
	fprintf(writer->out, ",\"startValue\":0,\"endValue\":%" PRId64 "}",
		samples_worth(job, total));
	return total;
}

static char *title_of(const struct job *job, const struct job_thread *thread)
{
	const struct run *run = job_run(job, thread->host);
	GString *title = g_string_new(NULL);

	g_string_printf(title, "%s %u", thread->row.name, thread->row.tid);
	if (thread->rank != NO_RANK)
		g_string_append_printf(title, " of rank %" PRId64, thread->rank);
	if (job->hosts > 1)
		g_string_append_printf(title, " on %s", run->host);
	if (*run->event)
		g_string_append_printf(title, ", in %s", run->event);
	return g_string_free(title, false);
}

/* Returns the index of the one with the most samples. */
static size_t write_profiles(struct writer *writer)
{
	const struct profile_row *rows = (const void *)writer->profile->rows->data;
	size_t count = writer->profile->rows->len, busiest = 0;
	int64_t most = 0;

	/* The viewer opens on one of the profiles, so there must be one. */
	if (!count)
		write_profile(writer, "no samples", rows, 0);
	for (size_t first = 0, end = 0, index = 0; first < count; first = end, index++) {
		g_autofree char *title = title_of(writer->profile->job, rows[first].thread);

		while (end < count && rows[end].thread == rows[first].thread)
			end++;
		fputs(index ? ",\n" : "", writer->out);
		int64_t samples = write_profile(writer, title, rows + first, end - first);

		busiest = samples > most ? index : busiest;
		most = MAX(most, samples);
	}
	return busiest;
}

void write_speedscope(FILE *out, const struct report *report)
{
	g_autoptr(profile_t) profile =
		profile_create(report->job, report->selection, report->roots | BY_THREAD | BY_TIME);
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	json_auto_t *frames = json_array();

	fputs("{\"$schema\":\"" SCHEMA "\",\"profiles\":[\n", out);
	size_t busiest =
		write_profiles(&(struct writer){ out, profile, report->roots, frames, indexes });
	json_auto_t *rest = json_pack(
		"{ss ss sI s{sO} so}", "name", job_run(report->job, 0)->target, "exporter",
		"cprof-bpf@" CPROF_VERSION, "activeProfileIndex", (json_int_t)busiest, "shared",
		"frames", frames, "caveats", caveats_to_json(report->diagnosis->caveats));

	fputs("],\n", out);
	json_dumpf(rest, out, JSON_COMPACT | JSON_EMBED);
	fputs("}\n", out);
}
