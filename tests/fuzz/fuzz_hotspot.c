/* A made-up JVM with one compiled method, in which another is inlined; and damage to all of it. */
#include <string.h>

#include "base/frame.h"
#include "runtimes/hotspot/threads.h"
#include "runtimes/hotspot/walk.h"
#include "target_memory.h"

#define SEGMENT_SHIFT 6
#define SEGMENTS 16
#define BLOCK_BYTES 16
#define CODE_AT 400
#define PLACES_AT 512
#define SCOPES_AT 544
#define METADATA_AT 576

static GByteArray *image, *fields;
static uint64_t exports[VM_EXPORT_COUNT], code;

static void describe(const char *type, const char *name, const char *kind, uint64_t offset,
		     uint64_t address)
{
	uint64_t row[] = { place_text(image, type), place_text(image, name),
			   place_text(image, kind), offset, address };

	g_byte_array_append(fields, (const uint8_t *)row, sizeof(row));
}

/* Gives them words in a row, in an object whose other words are zero. */
static void describe_words(const char *type, const char *names)
{
	g_auto(GStrv) words = g_strsplit(names, " ", 0);

	for (uint64_t i = 0; words[i]; i++)
		describe(type, words[i], "address", i * WORD_BYTES, 0);
}

static void describe_static(const char *type, const char *name, uint64_t value)
{
	describe(type, name, "address", 0, PLACE_WORDS(image, value));
}

static uint64_t place_symbol(const char *text)
{
	uint64_t symbol = PLACE_WORDS(image, strlen(text), 0);

	place_text(image, text);
	return symbol;
}

static uint64_t place_method(const char *name)
{
	uint64_t owner = PLACE_WORDS(image, place_symbol("demo/Job"));
	uint64_t pool = PLACE_WORDS(image, owner, 2, 0, place_symbol(name));

	return PLACE_WORDS(image, PLACE_WORDS(image, pool, 1, 0, 0, 0, 0));
}

static uint64_t place_heap(void)
{
	uint8_t block[SEGMENTS << SEGMENT_SHIFT] = { 1 }, segments[SEGMENTS];
	uint64_t outer = place_method("outer"), inner = place_method("inner");
	uint64_t name = place_text(image, "nmethod"),
		 start = place_bytes(image, block, sizeof(block));
	uint64_t blob = start + BLOCK_BYTES;
	const uint64_t header[] = { name,
				    sizeof(block) - BLOCK_BYTES,
				    4,
				    5,
				    0,
				    blob + CODE_AT,
				    outer,
				    7,
				    PLACES_AT,
				    0,
				    PLACES_AT,
				    SCOPES_AT,
				    blob + SCOPES_AT,
				    METADATA_AT };

	memcpy(image->data + blob - MEMORY_START, header, sizeof(header));
	code = blob + CODE_AT;
	poke(image, code, 0xfeeb9010ec834855, 8); /* push %rbp; sub $16, %rsp; nop; jmp . */
	poke(image, blob + PLACES_AT, 8 | UINT64_C(1) << 32, 8);
	poke(image, blob + PLACES_AT + 16, INT32_MAX, 4);
	poke(image, blob + SCOPES_AT, 0x0100020300, 8);
	poke(image, blob + METADATA_AT, outer, 8);
	poke(image, blob + METADATA_AT + 8, inner, 8);
	for (int i = 0; i < SEGMENTS; i++)
		segments[i] = i;
	return PLACE_WORDS(image, start, start + sizeof(block),
			   place_bytes(image, segments, sizeof(segments)), 0, SEGMENT_SHIFT);
}

static void describe_types(void)
{
	static const char *const of_blob[] = { "_name",	       "_size",
					       "_frame_size",  "_frame_complete_offset",
					       "_data_offset", "_code_begin" };
	static const char *const of_method[] = { "_method",
						 "_compile_id",
						 "_stub_offset",
						 "_orig_pc_offset",
						 "_scopes_pcs_offset",
						 "_dependencies_offset",
						 "",
						 "_metadata_offset" };

	for (size_t i = 0; i < G_N_ELEMENTS(of_blob); i++)
		describe("CodeBlob", of_blob[i], "address", i * WORD_BYTES, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(of_method); i++)
		describe("nmethod", of_method[i], "address", (6 + i) * WORD_BYTES, 0);
	describe("CompiledMethod", "_scopes_data_begin", "address", 96, 0);
	describe("Symbol", "_body", "u1", 16, 0);
	describe_words("Symbol", "_length");
	describe_words("GrowableArrayBase", "_len");
	describe_words("GrowableArray<int>", "_len _data");
	describe_words("CodeHeap", "_memory - _segmap - _log2_segment_size");
	describe_words("VirtualSpace", "_low_boundary _high_boundary");
	describe_words("HeapBlock::Header", "_used");
	describe_words("Method", "_constMethod");
	describe_words("ConstMethod", "_constants _name_index");
	describe_words("ConstantPool", "_pool_holder _length");
	describe_words("Klass", "_name");
	describe_words("ThreadsList", "_length _threads");
	describe_words("JavaThread", "_threadObj _osthread");
	describe_words("OSThread", "_thread_id");
}

static uint64_t place_threads(void)
{
	uint64_t text = PLACE_WORDS(image, 0, (uint64_t)strlen("Reference Handler") << 32);

	place_text(image, "Reference Handler");
	uint64_t object = PLACE_WORDS(image, 0, PLACE_WORDS(image, 0, text));
	uint64_t thread = PLACE_WORDS(image, PLACE_WORDS(image, object), PLACE_WORDS(image, 1));

	return PLACE_WORDS(image, 4, PLACE_WORDS(image, thread, thread, thread, thread));
}

static void set_up(GPtrArray *seeds)
{
	image = g_byte_array_new();
	fields = g_byte_array_new();
	describe_static("CodeCache", "_heaps",
			PLACE_WORDS(image, 1, PLACE_WORDS(image, place_heap())));
	describe_static("Abstract_VM_Version", "_vm_major_version", 17);
	describe_static("StubRoutines", "_call_stub_return_address", 1);
	describe_static("ThreadsSMRSupport", "_java_thread_list", place_threads());
	describe_types();
	put_number(fields, 0, WORD_BYTES);
	uint64_t types = PLACE_WORDS(image, place_text(image, "ConstantPool"), 16,
				     place_text(image, "HeapBlock"), BLOCK_BYTES, 0);
	const uint64_t values[VM_EXPORT_COUNT] = {
		place_bytes(image, fields->data, fields->len), 40, 0, 8, 16, 24, 32, types, 16, 0, 8
	};

	for (int i = 0; i < VM_EXPORT_COUNT; i++)
		exports[i] = PLACE_WORDS(image, values[i]);
	add_harmless_seeds(seeds);
}

/* Whether it gave both methods. */
static bool walk_at(struct java_walk *walk, uint64_t address, bool is_return)
{
	struct sample_record sample = { .registers[REGISTER_PC] = address };
	g_autoptr(GPtrArray) frames = g_ptr_array_new();
	struct cursor cursor;

	cursor_begin(&cursor, &sample);
	cursor.is_return = is_return;
	const struct rule *rule = java_walk_frames(walk, &cursor, frames);

	g_assert_true(!rule == !frames->len);
	for (guint i = 0; i < frames->len; i++)
		g_assert_cmpuint(strlen(((struct frame *)frames->pdata[i])->name), <, 4 * KIB);
	return frames->len == 2 &&
	       g_str_equal(((struct frame *)frames->pdata[0])->name, "demo.Job.inner") &&
	       g_str_equal(((struct frame *)frames->pdata[1])->name, "demo.Job.outer");
}

static bool run(struct fuzz_input *input)
{
	struct memory memory = damaged_memory(image, input);
	struct vm_structs vm;
	struct java_walk *walk =
		vm_structs_read(&vm, &memory, exports) ? java_walk_create(&vm, "") : NULL;

	if (!walk)
		return false;
	struct java_threads *threads = java_threads_create(&vm);
	bool right =
		walk_at(walk, code + 8, true) && java_thread_name(threads, 1, "Reference Handl");

	for (uint64_t at = 0; at < 8; at++)
		walk_at(walk, code + at, false);
	java_threads_destroy(threads);
	java_walk_destroy(walk);
	return right;
}

const struct fuzz_target fuzz_target = { "a damaged JVM gives bounded names, or none", 1500, set_up,
					 run };
