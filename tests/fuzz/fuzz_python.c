/* What comes from an interpreter's memory and file: code objects, frames and _Py_DebugOffsets. */
#include <string.h>

#include "fuzz.h"
#include "runtimes/python/layouts.h"
#include "runtimes/python/lines.h"
#include "runtimes/python/merge.h"

#define MAX_CODES 4
#define MAX_FRAMES 16
#define MAX_ENTRIES 32
#define FIRST_LINE 100000 /* which no sum of changes takes below 1 */
#define SEEDS 64
#define SEED_BYTES 400

static void take_string(struct fuzz_input *input, struct python_text *text)
{
	static const uint32_t widths[] = { 1, 2, 4, 1, 2, 4, 0, 3, 8, UINT32_MAX };

	text->character_bytes = TAKE_ONE_OF(input, widths);
	text->bytes = take_choice(input, 16);
	take_bytes(input, text->data, text->bytes);
	if (!take_choice(input, 8))
		text->bytes = take_extreme(input);
}

static void add_code(struct fuzz_input *input, struct python_codes *codes)
{
	size_t table_bytes = take_choice(input, 32);
	size_t bytes = offsetof(struct python_code_record, line_table) + table_bytes;
	struct python_code_record record = { .header.size_bytes = bytes };

	record.id = take_choice(input, MAX_CODES);
	record.minor_version = 10 + take_choice(input, 5);
	record.first_line = take_extreme(input);
	record.line_table_bytes = take_choice(input, 8) ? table_bytes : (size_t)take_extreme(input);
	take_string(input, &record.name);
	take_string(input, &record.file);
	take_bytes(input, record.line_table, table_bytes);
	g_autofree struct python_code_record *sent = g_memdup2(&record, bytes);

	python_codes_add(codes, sent);
}

static struct sample_record *take_sample(struct fuzz_input *input, size_t count)
{
	size_t bytes = sizeof(struct sample_record) + count * sizeof(struct script_frame);
	struct sample_record *sample = g_malloc0(bytes);
	struct script_frame *frames = (void *)(sample + 1);

	sample->header.size_bytes = bytes;
	sample->registers[REGISTER_SP] = take_choice(input, 8) ? 0 : take_extreme(input);
	sample->script_cut = !take_choice(input, 4);
	sample->script_frames = take_choice(input, 16) ? count : (size_t)take_extreme(input);
	for (size_t i = 0; i < count; i++) {
		frames[i].code_id = take_choice(input, MAX_CODES + 1);
		frames[i].entry_height = take_choice(input, 2) ? take_number(input, 1) : 0;
		frames[i].instruction = take_extreme(input);
	}
	return sample;
}

/* `natives` holds the frames that went in, which have to keep their order. */
static void check_merged(struct python_codes *codes, const struct sample_record *sample,
			 const struct frame *natives, const GPtrArray *merged)
{
	const struct script_frame *next = (const void *)(sample + 1);
	const struct frame *last_native = NULL;

	for (guint i = 0; i < merged->len; i++) {
		const struct frame *frame = merged->pdata[i];

		if (frame->kind == FRAME_NATIVE) {
			g_assert_true(frame >= natives && (!last_native || frame > last_native));
			last_native = frame;
			continue;
		}
		g_assert_true(frame == python_codes_frame(codes, next++));
		g_assert_true(g_utf8_validate(frame->name, -1, NULL));
		g_assert_true(g_utf8_validate(frame->source ?: "", -1, NULL));
		g_assert_cmpint(frame->line, >=, 0);
	}
	g_assert_cmpint(next - (const struct script_frame *)(sample + 1), ==,
			sample->script_frames);
}

static bool merge_stacks(struct fuzz_input *input)
{
	static const char *const names[] = { "main", "_PyEval_EvalFrameDefault", "Py_Run", "f",
					     "" };
	static const char *const modules[] = { "/bin/python3", "/bin/embedder", "/libc.so", NULL };
	struct python_codes *codes = python_codes_create();
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	uint64_t sps[MAX_FRAMES];
	struct frame natives[MAX_FRAMES] = { 0 };
	size_t count = take_choice(input, MAX_FRAMES);

	python_codes_add_interpreter(codes, modules[0]);
	python_codes_add_interpreter(codes, modules[1]);
	for (unsigned left = take_choice(input, MAX_CODES + 1); left; left--)
		add_code(input, codes);
	g_autofree struct sample_record *sample = take_sample(input, count);

	for (unsigned i = 0, end = take_choice(input, MAX_FRAMES); i < end; i++) {
		natives[i].name = TAKE_ONE_OF(input, names);
		natives[i].module = TAKE_ONE_OF(input, modules);
		g_ptr_array_add(frames, &natives[i]);
		sps[i] = take_number(input, 1);
	}
	bool whole = python_merge(codes, sample, frames, sps);

	g_assert_false(whole && (sample->script_cut || sample->script_frames > count));
	if (sample->script_frames == count)
		check_merged(codes, sample, natives, frames);
	python_codes_destroy(codes);
	return sample->script_frames == count;
}

/* As CPython writes a change of line that holds for `units` instructions. */
static void put_entry(GByteArray *table, uint32_t minor_version, int change, unsigned units)
{
	unsigned zigzag = ABS(change) << 1 | (change < 0);

	if (minor_version == 10) {
		put_number(table, 2 * (uint64_t)units, 1);
		put_number(table, change, 1);
	} else if (change >= 0 && change <= 2) {
		put_number(table, 0x80 | (10 + change) << 3 | (units - 1), 3); /* two columns */
	} else {
		put_number(table, 0x80 | 13 << 3 | (units - 1), 1);
		for (; zigzag > 0x3f; zigzag >>= 6)
			put_number(table, 0x40 | (zigzag & 0x3f), 1);
		put_number(table, zigzag, 1);
	}
}

static bool read_lines_back(struct fuzz_input *input)
{
	uint32_t minor_version = 10 + take_choice(input, 5);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(GArray) lines = array_of(int);
	int line = FIRST_LINE;

	for (unsigned left = take_choice(input, MAX_ENTRIES); left; left--) {
		int change = (int)take_choice(input, UINT8_MAX) - INT8_MAX;
		unsigned units = 1 + take_choice(input, 8);

		put_entry(bytes, minor_version, change, units);
		for (line += change; units; units--)
			g_array_append_val(lines, line);
	}
	struct line_table table = { bytes->data, bytes->len, FIRST_LINE, minor_version };

	for (guint i = 0; i < lines->len; i++)
		g_assert_cmpint(line_table_find(&table, i), ==, g_array_index(lines, int, i));
	g_assert_cmpint(line_table_find(&table, lines->len), ==, 0);
	return true;
}

static bool read_debug_offsets(struct fuzz_input *input)
{
	uint32_t minor_version = 9 + take_choice(input, 8);
	uint64_t words[DEBUG_OFFSET_WORDS] = { 0 };
	struct python_layout layout;
	uint16_t offsets[offsetof(struct python_layout, interpreter_collecting) / sizeof(uint16_t)];

	memcpy(words, "xdebugpy", sizeof(*words));
	for (unsigned left = take_choice(input, 16); left; left--) {
		unsigned index = take_choice(input, DEBUG_OFFSET_WORDS);

		words[index] = take_extreme(input);
	}
	if (!python_layout_of(minor_version, words, &layout))
		return false;
	memcpy(offsets, &layout, sizeof(offsets));
	for (size_t i = 0; minor_version >= 13 && i < G_N_ELEMENTS(offsets); i++) {
		bool is_stated = false;

		for (size_t word = 0; word < DEBUG_OFFSET_WORDS; word++)
			is_stated |= words[word] == offsets[i];
		g_assert_true(is_stated);
	}
	return true;
}

static bool (*const parts[])(struct fuzz_input *) = { merge_stacks, read_lines_back, merge_stacks,
						      read_debug_offsets };

static bool run(struct fuzz_input *input)
{
	return TAKE_ONE_OF(input, parts)(input);
}

static void set_up(GPtrArray *seeds)
{
	add_random_seeds(seeds, SEEDS, SEED_BYTES);
}

const struct fuzz_target fuzz_target = { "Python frames keep their order, and their names are text",
					 20000, set_up, run };
