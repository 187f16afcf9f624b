#include "runtimes/v8/heap.h"

#define NO_TYPE UINT32_MAX

/* The low bits of a string's type. */
#define FORM_MASK 7
#define FORM_PLAIN 0
#define FORM_JOINED 1
#define FORM_EXTERNAL 2
#define FORM_SLICE 3
#define FORM_FORWARDED 5
#define ONE_BYTE 8
#define EXTERNAL_UNCACHED 16

#define MAX_CHARACTERS 512
#define MAX_PIECES 64

/* With so many variables or more, a scope has their names in a table of their own. */
#define MAX_LISTED_LOCALS 75

/* After its variables come the function's name, a number, and the name that was inferred for it. */
#define NAME_SLOTS 3

static uint32_t type_of(const struct v8_heap *heap, uint64_t object)
{
	uint64_t map = v8_field(heap, object, 0);
	uint16_t type;

	return v8_is_pointer(map) && memory_read(heap->memory,
						 v8_address(map) + heap->layout.of[V8_MAP_TYPE],
						 &type, sizeof(type))
		       ? type
		       : NO_TYPE;
}

bool v8_is(const struct v8_heap *heap, uint64_t object, enum v8_number type)
{
	return type_of(heap, object) == heap->layout.of[type];
}

/* Some characters of a string. */
struct piece {
	uint64_t string, from, count;
};

static bool append_characters(const struct v8_heap *heap, uint64_t address, size_t width,
			      struct piece piece, GString *text)
{
	uint8_t characters[2 * MAX_CHARACTERS];

	if (!memory_read(heap->memory, address + piece.from * width, characters,
			 piece.count * width))
		return false;
	for (size_t i = 0; i < piece.count; i++) {
		gunichar character =
			characters[i * width] | (width > 1 ? characters[i * width + 1] << 8 : 0);

		g_string_append_unichar(text, character && g_unichar_validate(character) ? character
											 : '?');
	}
	return true;
}

static uint64_t length_of(const struct v8_heap *heap, uint64_t string)
{
	return (uint32_t)v8_field(heap, string, heap->layout.of[V8_STRING_LENGTH]);
}

/* Appends the piece's text, or else pushes those that it is made of. */
static bool take_piece(const struct v8_heap *heap, struct piece piece, GArray *todo, GString *text)
{
	uint32_t type = type_of(heap, piece.string), at = heap->layout.of[V8_STRING_TEXT];
	size_t width = type & ONE_BYTE ? 1 : 2;

	if (type >= heap->layout.of[V8_FIRST_NON_STRING])
		return false;
	if ((type & FORM_MASK) == FORM_PLAIN)
		return append_characters(heap, v8_address(piece.string) + at, width, piece, text);
	uint64_t first = v8_field(heap, piece.string, at);
	uint64_t second = v8_field(heap, piece.string, at + WORD_BYTES);

	if ((type & FORM_MASK) == FORM_EXTERNAL)
		return !(type & EXTERNAL_UNCACHED) &&
		       append_characters(heap, second, width, piece, text);
	if ((type & FORM_MASK) == FORM_JOINED) {
		uint64_t length = length_of(heap, first), skipped = MIN(length, piece.from);
		uint64_t in_first = MIN(length - skipped, piece.count);
		struct piece rest = { .string = second,
				      .from = piece.from - skipped,
				      .count = piece.count - in_first };

		g_array_append_val(todo, rest);
		piece.count = in_first;
	}
	piece.string = first;
	piece.from += (type & FORM_MASK) == FORM_SLICE ? v8_number(second) : 0;
	g_array_append_val(todo, piece);
	return true;
}

char *v8_string(const struct v8_heap *heap, uint64_t object)
{
	g_autoptr(GArray) todo = array_of(struct piece);
	g_autoptr(GString) text = g_string_new(NULL);
	uint64_t length = length_of(heap, object), count = MIN(length, MAX_CHARACTERS);
	struct piece piece = { .string = object, .from = length - count, .count = count };

	for (int pieces = 0; pieces < MAX_PIECES && take_piece(heap, piece, todo, text); pieces++) {
		if (!todo->len)
			return g_strdup(text->str);
		piece = g_array_index(todo, struct piece, todo->len - 1);
		g_array_set_size(todo, todo->len - 1);
	}
	return NULL;
}

static char *name_in_scope(const struct v8_heap *heap, uint64_t scope)
{
	const uint32_t *of = heap->layout.of;
	int64_t locals =
		v8_number(v8_field(heap, scope, (of[V8_SCOPE_LOCAL_COUNT] + 1UL) * WORD_BYTES));
	uint64_t slot =
		1 + of[V8_SCOPE_LOCALS] + locals + (locals < MAX_LISTED_LOCALS ? locals : 1);

	for (int i = 0; locals >= 0 && i < NAME_SLOTS; i++) {
		uint64_t word = v8_field(heap, scope, (slot + i) * WORD_BYTES);
		g_autofree char *name = v8_is_pointer(word) ? v8_string(heap, word) : NULL;

		if (name && *name)
			return g_steal_pointer(&name);
		if (!name && v8_is_pointer(word)) /* the scope has ended */
			break;
	}
	return NULL;
}

void v8_function_names(const struct v8_heap *heap, uint64_t shared, char **name, char **script)
{
	*name = *script = NULL;
	if (!v8_is(heap, shared, V8_SHARED_TYPE))
		return;
	uint64_t scope = v8_field(heap, shared, heap->layout.of[V8_SHARED_NAME]);
	uint64_t source = v8_field(heap, shared, heap->layout.of[V8_SHARED_SCRIPT]);
	g_autofree char *own = v8_is(heap, scope, V8_SCOPE_TYPE) ? name_in_scope(heap, scope)
								 : v8_string(heap, scope);

	*name = g_strdup(own && *own ? own : "(anonymous)");
	if (v8_is(heap, source, V8_SCRIPT_TYPE))
		*script = v8_string(heap, v8_field(heap, source, heap->layout.of[V8_SCRIPT_NAME]))
				  ?: g_strdup("<eval>");
}
