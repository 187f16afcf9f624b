/* A made-up V8 heap with one optimised function, in which another is inlined; and damage to it. */
#include <string.h>

#include "runtimes/v8/code.h"
#include "target_memory.h"

#define NUMBER(value) ((uint64_t)(value) << 32)

enum type {
	ONE_BYTE_STRING = 8,
	JOINED_STRING = 9,
	SLICE = 11,
	SHARED = 200,
	SCOPE,
	SCRIPT,
	CODE,
	OTHER,
};

static const struct v8_layout layout = {
	.of = { [V8_MAP_TYPE] = 8,
		[V8_SHARED_NAME] = 8,
		[V8_SHARED_SCRIPT] = 16,
		[V8_SCRIPT_NAME] = 8,
		[V8_STRING_LENGTH] = 12,
		[V8_STRING_TEXT] = 16,
		[V8_FIRST_NON_STRING] = 128,
		[V8_SHARED_TYPE] = SHARED,
		[V8_SCOPE_TYPE] = SCOPE,
		[V8_SCRIPT_TYPE] = SCRIPT,
		[V8_CODE_TYPE] = CODE,
		[V8_SCOPE_LOCAL_COUNT] = 2,
		[V8_SCOPE_LOCALS] = 3,
		[V8_CODE_DEOPTIMIZATION] = 8,
		[V8_INLINED_COUNT] = 1,
		[V8_LITERALS] = 2,
		[V8_INLINING_POSITIONS] = 3 },
};

static GByteArray *image;
static uint64_t instructions;

#define OBJECT(type, ...) (PLACE_WORDS(image, PLACE_WORDS(image, 0, type) + 1, __VA_ARGS__) + 1)

static uint64_t place_string(const char *text)
{
	uint64_t string = OBJECT(ONE_BYTE_STRING, NUMBER(strlen(text)));

	place_text(image, text);
	return string;
}

static uint64_t place_function(void)
{
	uint64_t slice = OBJECT(SLICE, NUMBER(3), place_string("corner"), NUMBER(3));
	uint64_t name = OBJECT(JOINED_STRING, NUMBER(5), place_string("in"), slice);
	uint64_t scope = OBJECT(SCOPE, 0, 0, NUMBER(1), place_string("local"), 0, name, 0);

	return OBJECT(SHARED, scope, OBJECT(SCRIPT, place_string("job.js")));
}

static void set_up(GPtrArray *seeds)
{
	image = g_byte_array_new();
	uint64_t literals = OBJECT(OTHER, NUMBER(1), place_function());
	uint64_t data =
		OBJECT(OTHER, NUMBER(4), 0, NUMBER(1), literals, OBJECT(OTHER, NUMBER(16), 2, 0));
	/* From offset 1 on, the first inlining. */
	uint64_t owner = OBJECT(CODE, data, OBJECT(OTHER, NUMBER(6), 0x108080808003), 0, 0);
	uint64_t stream = OBJECT(OTHER, owner, 0, 0, 0, 0);

	instructions = v8_address(stream) + 16;
	poke(image, v8_address(owner) + 24, stream, 8);
	poke(image, v8_address(owner) + 32, instructions, 8);
	add_harmless_seeds(seeds);
}

static bool run(struct fuzz_input *input)
{
	struct memory memory = damaged_memory(image, input);
	struct v8_heap heap = { .memory = &memory, .layout = layout };
	struct v8_code code;
	bool right = false;

	v8_code_at(&heap, instructions + 4, &code);
	g_assert_true(!code.stream || v8_code_is_there(&heap, &code));
	for (size_t i = 0; i < code.inlined_count; i++) {
		g_autofree char *name = NULL;
		g_autofree char *script = NULL;

		v8_function_names(&heap, code.inlined[i], &name, &script);
		g_assert_true(g_utf8_validate(name ?: "", -1, NULL) &&
			      g_utf8_validate(script ?: "", -1, NULL));
		right = !g_strcmp0(name, "inner") && !g_strcmp0(script, "job.js");
	}
	return right;
}

const struct fuzz_target fuzz_target = { "a damaged V8 heap gives names that are text, or none",
					 10000, set_up, run };
