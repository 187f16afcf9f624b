/*
 * Protobuf messages that follow each other read as one, with their lists joined. So each text,
 * function, location and sample goes out as a profile of its own when it is first met.
 */
#define ZLIB_CONST
#include <string.h>
#include <zlib.h>

#include "output/formats.h"
#include "pprof.pb-c.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MAX_LABELS 8

struct encoder {
	ProtobufCBuffer buffer; /* first, so that its callback finds the rest */
	z_stream gzip;
	FILE *out;
	GHashTable *texts, *mappings, *functions, *locations; /* a text -> its id */
};

static void compress_bytes(struct encoder *encoder, const uint8_t *data, size_t bytes, int flush)
{
	uint8_t chunk[16 * KIB];

	encoder->gzip.next_in = data;
	encoder->gzip.avail_in = bytes;
	do {
		encoder->gzip.next_out = chunk;
		encoder->gzip.avail_out = sizeof(chunk);
		deflate(&encoder->gzip, flush);
		fwrite(chunk, 1, sizeof(chunk) - encoder->gzip.avail_out, encoder->out);
	} while (!encoder->gzip.avail_out);
}

static void append_bytes(ProtobufCBuffer *buffer, size_t bytes, const uint8_t *data)
{
	compress_bytes((struct encoder *)buffer, data, bytes, Z_NO_FLUSH);
}

/* Writes a profile whose only content is one item in one list. */
#define PUT(encoder, list, item)                                                                   \
	do {                                                                                       \
		Pprof__Profile part = PPROF__PROFILE__INIT;                                        \
                                                                                                   \
		part.n_##list = 1;                                                                 \
		part.list = &(typeof(*part.list)){ item };                                         \
		pprof__profile__pack_to_buffer(&part, &(encoder)->buffer);                         \
	} while (0)

/* Sets `*id` to the key's, counting from 1. True if the key is new. */
static bool assign_id(GHashTable *ids, const char *key, uint64_t *id)
{
	*id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, key));
	if (*id)
		return false;
	*id = g_hash_table_size(ids) + 1;
	return g_hash_table_insert(ids, g_strdup(key), GSIZE_TO_POINTER(*id));
}

static int64_t text_index(struct encoder *encoder, const char *text)
{
	uint64_t id;

	if (assign_id(encoder->texts, text, &id))
		PUT(encoder, texts, (char *)text);
	return (int64_t)id - 1;
}

static uint64_t mapping_id(struct encoder *encoder, const char *path)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (assign_id(encoder->mappings, path, &mapping.id)) {
		mapping.path_text = text_index(encoder, path);
		mapping.named = true;
		PUT(encoder, mappings, &mapping);
	}
	return mapping.id;
}

/* It gets no system name: pprof would take that to be C++, and cut `<module>` down to nothing. */
static uint64_t function_id(struct encoder *encoder, const struct frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	g_autofree char *key = g_strconcat(frame->name, "\n", frame->source, NULL);

	if (assign_id(encoder->functions, key, &function.id)) {
		function.name_text = text_index(encoder, *frame->name ? frame->name : "[unnamed]");
		function.source_text = text_index(encoder, frame->source);
		PUT(encoder, functions, &function);
	}
	return function.id;
}

/* `frames` is a function, and then the calls that are inlined in it. */
static uint64_t location_id(struct encoder *encoder, const struct frame *frames, size_t count)
{
	Pprof__Location location = PPROF__LOCATION__INIT;
	g_autoptr(GString) key = g_string_new(NULL);

	/* The job keeps one copy of each text, so its address stands for it. */
	for (const struct frame *frame = frames; frame < frames + count; frame++)
		g_string_append_printf(key, "%p %p %p %d ", frame->name, frame->module,
				       frame->source, frame->line);
	if (!assign_id(encoder->locations, key->str, &location.id))
		return location.id;
	g_autofree Pprof__Line *lines = g_new(Pprof__Line, count);
	g_autofree Pprof__Line **innermost_first = g_new(Pprof__Line *, count);

	for (size_t i = 0; i < count; i++) {
		pprof__line__init(&lines[i]);
		lines[i].function_id = function_id(encoder, &frames[i]);
		lines[i].number = frames[i].line;
		innermost_first[count - 1 - i] = &lines[i];
	}
	location.mapping_id = mapping_id(encoder, frames->module);
	location.n_lines = count;
	location.lines = innermost_first;
	PUT(encoder, locations, &location);
	return location.id;
}

struct labels {
	struct encoder *encoder;
	size_t count;
	Pprof__Label all[MAX_LABELS];
	Pprof__Label *pointers[MAX_LABELS];
};

static Pprof__Label *add_label(struct labels *labels, const char *key)
{
	Pprof__Label *label = &labels->all[labels->count];

	pprof__label__init(label);
	label->key_text = text_index(labels->encoder, key);
	labels->pointers[labels->count++] = label;
	return label;
}

static void add_word(struct labels *labels, const char *key, const char *word)
{
	add_label(labels, key)->word_text = text_index(labels->encoder, word);
}

/* A zero is not written, and readers drop a label that then has nothing but its key. */
static void add_number(struct labels *labels, const char *key, int64_t number)
{
	Pprof__Label *label = add_label(labels, key);

	label->number = number;
	label->unit_text = text_index(labels->encoder, "id");
}

static void add_labels(struct labels *labels, const struct job *job, const struct profile_row *row,
		       const char *thread_name)
{
	static const char *const states[] = { [THREAD_ON_CPU] = "running",
					      [THREAD_RUNNABLE] = "runnable",
					      [THREAD_BLOCKED] = "blocked" };
	const struct run *run = job_run(job, row->thread->host);

	add_word(labels, "thread", thread_name);
	add_number(labels, "pid", row->thread->row.pid);
	add_number(labels, "tid", row->thread->row.tid);
	add_number(labels, "cpu", core_cpu(row->core));
	if (row->thread->rank != NO_RANK)
		add_number(labels, "rank", row->thread->rank);
	if (row->step != NO_STEP)
		add_number(labels, "step", row->step);
	if (run->wall)
		add_word(labels, "state", states[row->state]);
	if (job->hosts > 1)
		add_word(labels, "host", run->host);
}

static void put_sample(struct encoder *encoder, const struct job *job,
		       const struct profile_row *row, const GArray *stack)
{
	const struct frame *frames = (const void *)stack->data;
	g_autofree uint64_t *locations = g_new(uint64_t, stack->len);
	int64_t values[] = { row->count, samples_worth(job, row->count) };
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	struct labels labels = { .encoder = encoder };

	/* The thread's name is a label. It stays a frame only where there is no other. */
	size_t root = stack->len > 1 && frames->kind == FRAME_THREAD;

	for (size_t end = stack->len, first; end > root; end = first) {
		first = end - 1;
		while (first > root && frames[first].kind == FRAME_INLINED &&
		       frame_is_code(&frames[first - 1]))
			first--;
		locations[sample.n_location_ids++] =
			location_id(encoder, frames + first, end - first);
	}
	add_labels(&labels, job, row, frames->name);
	sample.location_ids = locations;
	sample.n_values = G_N_ELEMENTS(values);
	sample.values = values;
	sample.n_labels = labels.count;
	sample.labels = labels.pointers;
	PUT(encoder, samples, &sample);
}

static void put_head(struct encoder *encoder, const struct report *report)
{
	Pprof__Profile head = PPROF__PROFILE__INIT;
	Pprof__Quantity count = PPROF__QUANTITY__INIT, time = PPROF__QUANTITY__INIT;
	Pprof__Quantity *columns[] = { &count, &time };
	const struct run *first = job_run(report->job, 0);

	text_index(encoder, "");
	count.name_text = text_index(encoder, "samples");
	count.unit_text = text_index(encoder, "count");
	time.name_text = text_index(encoder, *first->event ? first->event
					     : first->wall ? "wall"
							   : "cpu");
	time.unit_text = text_index(encoder, *first->event ? "count" : "nanoseconds");
	head.n_columns = G_N_ELEMENTS(columns);
	head.columns = columns;
	head.period_quantity = &time;
	head.period = samples_worth(report->job, 1);
	head.start_unix_ns = INT64_MAX;
	for (uint32_t host = 0; host < report->job->hosts; host++) {
		const struct run *run = job_run(report->job, host);
		int64_t from_ns = MAX(report->selection->from_ns, run->start_ns);
		int64_t until_ns = MIN(selection_until_ns(report->selection), run->end_ns);

		head.start_unix_ns =
			MIN(head.start_unix_ns, run->started_unix_ns + from_ns - run->start_ns);
		head.duration_ns = MAX(head.duration_ns, until_ns - from_ns);
	}
	pprof__profile__pack_to_buffer(&head, &encoder->buffer);
}

static void put_caveats(struct encoder *encoder, const GArray *caveats)
{
	array_each(struct caveat, caveat, caveats)
		PUT(encoder, comment_texts, text_index(encoder, caveat->text));
}

static GHashTable *id_table(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void write_pprof(FILE *out, const struct report *report)
{
	g_autoptr(profile_t) profile = profile_create(report->job, report->selection,
						      report->roots | BY_THREAD | BY_CPU | BY_STEP);
	g_autoptr(GHashTable) texts = id_table();
	g_autoptr(GHashTable) mappings = id_table();
	g_autoptr(GHashTable) functions = id_table();
	g_autoptr(GHashTable) locations = id_table();
	g_autoptr(GArray) frames = array_of(struct frame);
	struct encoder encoder = { .buffer = { append_bytes },
				   .out = out,
				   .texts = texts,
				   .mappings = mappings,
				   .functions = functions,
				   .locations = locations };

	if (deflateInit2(&encoder.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory"); /* as any of GLib's allocations would */
	put_head(&encoder, report);
	put_caveats(&encoder, report->diagnosis->caveats);
	mapping_id(&encoder, profile_main_program(profile));
	array_each(struct profile_row, row, profile->rows) {
		if (ferror(out))
			break;
		profile_frames(profile, row, report->roots, frames);
		put_sample(&encoder, report->job, row, frames);
	}
	compress_bytes(&encoder, NULL, 0, Z_FINISH);
	deflateEnd(&encoder.gzip);
}
