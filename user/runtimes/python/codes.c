#include "runtimes/python/codes.h"

#include <string.h>

#include "runtimes/python/lines.h"

/* Some 20 MB, and far more than a program has. Each new process brings its own. */
#define MAX_CODES_IN_GENERATION (64 * KIB)

struct line_frame {
	int64_t line;
	struct frame frame;
};

struct code {
	int64_t id;
	struct frame frame;
	struct line_table table;
	GHashTable *lines; /* or NULL, with no table */
};

struct python_codes {
	GHashTable *recent;
	GHashTable *older; /* for samples that were on their way when the generation ended */
	GHashTable *interpreters;
	struct frame unknown;
	uint32_t generation;
};

static void code_destroy(void *data)
{
	struct code *code = data;

	g_free((char *)code->frame.name);
	g_free((char *)code->frame.source);
	g_free((uint8_t *)code->table.data);
	g_clear_pointer(&code->lines, g_hash_table_unref);
	g_free(code);
}

struct python_codes *python_codes_create(void)
{
	struct python_codes *codes = g_new0(struct python_codes, 1);

	codes->recent = keyed_table(code_destroy);
	codes->older = keyed_table(code_destroy);
	codes->interpreters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	codes->unknown = (struct frame){ .kind = FRAME_NOTE, .name = "[python]" };
	return codes;
}

void python_codes_destroy(struct python_codes *codes)
{
	g_hash_table_unref(codes->recent);
	g_hash_table_unref(codes->older);
	g_hash_table_unref(codes->interpreters);
	g_free(codes);
}

/* A string is an array of code points, of 1, 2 or 4 bytes each. */
static char *to_utf8(const struct python_text *text)
{
	size_t width = text->character_bytes, bytes = MIN(text->bytes, sizeof(text->data));
	GString *utf8 = g_string_new(NULL);

	for (size_t at = 0; width && width <= sizeof(gunichar) && at + width <= bytes;
	     at += width) {
		gunichar character = 0;

		memcpy(&character, text->data + at, width);
		g_string_append_unichar(utf8, g_unichar_validate(character) ? character : '?');
	}
	return g_string_free(utf8, false);
}

void python_codes_add(struct python_codes *codes, const struct python_code_record *record)
{
	struct code *code = keyed_get(codes->recent, (int64_t)record->id, sizeof(*code));

	if (code->frame.name)
		return;
	code->frame = (struct frame){ .kind = FRAME_PYTHON,
				      .name = to_utf8(&record->name),
				      .source = to_utf8(&record->file) };
	size_t sent_bytes = record->header.size_bytes - offsetof(typeof(*record), line_table);

	if (!record->line_table_bytes || record->line_table_bytes > sent_bytes)
		return;
	code->table = (struct line_table){ g_memdup2(record->line_table, record->line_table_bytes),
					   record->line_table_bytes, record->first_line,
					   record->minor_version };
	code->lines = keyed_table(g_free);
}

uint32_t python_codes_age(struct python_codes *codes)
{
	if (g_hash_table_size(codes->recent) >= MAX_CODES_IN_GENERATION) {
		g_hash_table_unref(codes->older);
		codes->older = codes->recent;
		codes->recent = keyed_table(code_destroy);
		codes->generation++;
	}
	return codes->generation;
}

struct frame *python_codes_frame(struct python_codes *codes, const struct script_frame *frame)
{
	struct code *code = keyed_find(codes->recent, (int64_t)frame->code_id)
				    ?: keyed_find(codes->older, (int64_t)frame->code_id);

	if (!code || !code->lines)
		return code ? &code->frame : &codes->unknown;
	int line = line_table_find(&code->table, frame->instruction);
	struct line_frame *known = keyed_get(code->lines, line, sizeof(*known));

	if (!known->frame.name)
		known->frame = (struct frame){ FRAME_PYTHON, line, code->frame.name,
					       .source = code->frame.source };
	return &known->frame;
}

void python_codes_add_interpreter(struct python_codes *codes, const char *path)
{
	g_hash_table_add(codes->interpreters, g_strdup(path));
}

bool python_codes_is_interpreter(const struct python_codes *codes, const char *path)
{
	return path && g_hash_table_contains(codes->interpreters, path);
}

bool python_is_named(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash &&
	       (g_str_has_prefix(slash, "/python") || g_str_has_prefix(slash, "/libpython"));
}
