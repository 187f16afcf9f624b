/* A perf map of any bytes, read in two pieces, against a list of its lines. */
#include <string.h>

#include "fuzz.h"
#include "runtimes/jit/jit_map.h"

/* What is looked at of a line. */
#define LINE_BYTES KIB

struct line {
	uint64_t start, end;
	char *name;
};

static void clear_line(void *line)
{
	g_free(((struct line *)line)->name);
}

static void add_line(GArray *lines, const char *text)
{
	static GRegex *form;
	g_autoptr(GMatchInfo) match = NULL;

	form = form
		       ?: g_regex_new(
				  "^[ \\t\\r\\f]*(?:0x)?([0-9a-f]+)[ \\t\\r\\f]+(?:0x)?([0-9a-f]+)"
				  "[ \\t\\r\\f]+([^ \\t\\r\\f].*)",
				  G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DOTALL, 0, NULL);
	if (!g_regex_match(form, text, 0, &match))
		return;
	g_auto(GStrv) groups = g_match_info_fetch_all(match);
	struct line line;
	uint64_t bytes;

	if (g_ascii_string_to_unsigned(groups[1], 16, 0, UINT64_MAX, &line.start, NULL) &&
	    g_ascii_string_to_unsigned(groups[2], 16, 0, UINT64_MAX, &bytes, NULL) &&
	    !__builtin_add_overflow(line.start, bytes, &line.end)) {
		line.name = g_strchomp(g_strdup(groups[3]));
		g_array_append_val(lines, line);
	}
}

static void check_address(const struct jit_map *map, const GArray *lines, uint64_t address)
{
	const struct frame *frame = jit_map_find(map, address);
	const char *last = NULL;

	array_each(struct line, line, lines)
		last = address >= line->start && address < line->end ? line->name : last;
	g_assert_cmpstr(frame ? frame->name : NULL, ==, last);
}

static bool run(struct fuzz_input *input)
{
	size_t cut = take_number(input, 1), whole = 0;
	const char *text = (const char *)input->data;
	g_autoptr(GArray) lines = array_of(struct line);
	struct jit_map *map = jit_map_create();
	size_t used = jit_map_add(map, text, MIN(cut, input->bytes));

	used += jit_map_add(map, text + used, input->bytes - used);
	g_array_set_clear_func(lines, clear_line);
	for (size_t at = 0; at < input->bytes; at++) {
		if (text[at] != '\n')
			continue;
		g_autofree char *line = g_strndup(text + whole, MIN(at - whole, LINE_BYTES));

		add_line(lines, line);
		whole = at + 1;
	}
	g_assert_cmpuint(used, ==, whole);
	check_address(map, lines, 0);
	check_address(map, lines, UINT64_MAX - 1);
	array_each(struct line, line, lines)
		for (uint64_t back = 0; back < 2; back++) {
			check_address(map, lines, line->start - back);
			check_address(map, lines, line->end - back);
		}
	jit_map_destroy(map);
	return lines->len > 0;
}

static void set_up(GPtrArray *seeds)
{
	static const char *const maps[] = {
		"\0201000 100 outer\n1010 10 inner\n10f0 40 LazyCompile:*f app.js:3\n1000 8 half",
		("\0400x00007f1200001000 0x0000000000000080 void Hot.spin(int)\r\n"
		 "7f1200001040 80 py::f:/a b.py\n7f1200000000 2000 all\n7f1200001000 1 all\n"),
		"\001fffffffffffffff0 f top\n0 ffffffffffffffff everything\n8 0 empty\n\n1 2\n",
		"\00110 10 sound\n0 -1 signed\n0 10000000000000000 too long\n 1 dropped\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
		g_byte_array_append(add_seed(seeds), (const uint8_t *)maps[i], strlen(maps[i]));
}

const struct fuzz_target fuzz_target = { "an address has the name of the last line that holds it",
					 10000, set_up, run };
