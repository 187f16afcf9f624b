/*
 * Unwinding: any registers and stack bytes against this process's own code, any CFI expression,
 * and any machine code. An input names an address by its file and offset, so that it means the same
 * wherever the files are mapped.
 */
#include <dwarf.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/runtime_table.h"
#include "fuzz.h"
#include "machine/instruction.h"
#include "stacks/stacks.h"
#include "unwind/bare_code.h"
#include "unwind/cursor.h"

#define STACK_BASE UINT64_C(0x100000) /* where nothing is mapped */
#define MAX_STACK_WORDS 4096
#define MAX_LINKS 4
#define MAX_OPERATIONS 48
#define CODE_SEEDS 24
#define CODE_SEED_BYTES 256

/* Holds the frames of the C library and the sanitizer that start a thread. */
#define THREAD_START_BYTES 1024

enum part_of_unwinder {
	WALK,
	EVALUATE,
	FOLLOW_CODE
};

enum word_form {
	WORD_ZERO,
	WORD_CODE,
	WORD_STACK,
	WORD_ANY,
	WORD_FORMS
};

/* With clang, the sanitizer is a part of the program. */
static const char *const file_names[] = { "/libc.so", "/ld-",	     "[vdso]",
					  "/libz.so", "/libasan.so", "/fuzz_unwind" };
static struct mapping files[G_N_ELEMENTS(file_names)];

static struct processes *processes;
static struct runtimes *runtimes;
static struct stacks *stacks;
static int code_fd;

static uint64_t take_word(struct fuzz_input *input)
{
	enum word_form form = take_choice(input, WORD_FORMS);

	if (form == WORD_CODE) {
		const struct mapping *file = &TAKE_ONE_OF(input, files);

		return file->start + take_number(input, 3) % MAX(file->end - file->start, 1);
	}
	if (form == WORD_STACK)
		return STACK_BASE + take_number(input, 2);
	return form == WORD_ANY ? take_extreme(input) : 0;
}

/* In a block of just its size. */
static struct sample_record *take_sample(struct fuzz_input *input)
{
	struct sample_record head = { .header.time_ns = now_ns(), .who.pid = getpid() };
	g_autoptr(GByteArray) bytes = g_byte_array_set_size(g_byte_array_new(), sizeof(head));

	head.flags = take_number(input, 1);
	head.kernel_frames = take_choice(input, 3);
	head.chain_links = take_choice(input, MAX_LINKS);
	head.start_stack = take_word(input);
	for (int i = 0; i < REGISTER_COUNT; i++)
		head.registers[i] = take_word(input);
	size_t other_bytes = head.kernel_frames * sizeof(uint64_t) +
			     head.chain_links * sizeof(struct chain_link);

	while (bytes->len < sizeof(head) + other_bytes ||
	       (input->bytes && bytes->len < MAX_STACK_WORDS * WORD_BYTES))
		put_number(bytes, take_word(input), WORD_BYTES);
	head.header.size_bytes = bytes->len;
	head.stack_bytes = bytes->len - sizeof(head) - other_bytes;
	memcpy(bytes->data, &head, sizeof(head));
	return g_memdup2(bytes->data, bytes->len);
}

static char *names_of(const struct sample_record *sample, struct stack *stack)
{
	GString *names = g_string_new(NULL);

	*stack = stacks_resolve(stacks, sample);
	for (size_t i = 0; i < stack->count; i++) {
		const struct frame *frame = stack->frames[i];

		g_assert_true(frame->name && *frame->name);
		g_assert_cmpint(frame->kind == FRAME_KERNEL, ==,
				i + sample->kernel_frames >= stack->count);
		/* An address in no mapping can be where a thread is, but never a caller. */
		g_assert_true(!g_str_equal(frame->name, "[unknown]") ||
			      i + sample->kernel_frames + 1 == stack->count);
		g_string_append_printf(names, "%s;", frame->name);
	}
	return g_string_free(names, false);
}

static bool walk(struct fuzz_input *input)
{
	g_autofree struct sample_record *sample = take_sample(input);
	struct stack first, again;
	g_autofree char *names = names_of(sample, &first);
	g_autofree char *remembered = names_of(sample, &again);

	g_assert_cmpstr(names, ==, remembered);
	g_assert_cmpint(first.whole, ==, again.whole);
	stacks_walk_ahead(stacks, (const struct sample_record *[]){ sample }, 1, 1);
	g_autofree char *walked_ahead = names_of(sample, &again);

	g_assert_cmpstr(names, ==, walked_ahead);
	g_assert_cmpint(first.whole, ==, again.whole);
	/* Each caller takes a word of the sample, and a function has only so many inlined in it. */
	g_assert_cmpuint(first.count, <=, (size_t)sample->header.size_bytes * 4);
	return first.count > sample->kernel_frames + 1;
}

static void check_step(const struct sample_record *sample, const struct rule *rule, bool is_return)
{
	struct cursor cursor;

	cursor_begin(&cursor, sample);
	cursor.is_return = is_return;
	if (cursor_can_follow(&cursor, rule) && cursor_step(&cursor, rule)) {
		uint64_t before = sample->registers[REGISTER_SP],
			 after = cursor.registers[REGISTER_SP];

		g_assert_true(rule->kind == RULE_SIGNAL || after > before ||
			      (after == before && !is_return));
	} else {
		g_assert_cmpmem(cursor.registers, sizeof(cursor.registers), sample->registers,
				sizeof(sample->registers));
	}
}

static bool evaluate(struct fuzz_input *input)
{
	int count = 1 + (int)take_choice(input, MAX_OPERATIONS);
	g_autofree Dwarf_Op *operations = g_new0(Dwarf_Op, count);
	struct location expression = { LOCATION_EXPRESSION, REGISTER_PC, 0, count, operations };
	struct cursor cursor;
	uint64_t result;
	bool is_value;

	for (int i = 0; i < count; i++) {
		operations[i].atom = take_number(input, 1);
		operations[i].number = operations[i].number2 = take_extreme(input);
		operations[i].offset = 3 * (uint64_t)i;
	}
	g_autofree struct sample_record *sample = take_sample(input);
	struct rule rule = { RULE_CALL, 1, .cfa = expression, .locations = &expression };

	check_step(sample, &rule, true);
	cursor_begin(&cursor, sample);
	return cursor_evaluate(&cursor, &expression, STACK_BASE, &result, &is_value);
}

static void check_decoding(const struct fuzz_input *code)
{
	for (size_t at = 0; at + MAX_INSTRUCTION_BYTES <= code->bytes; at++) {
		uint8_t window[MAX_INSTRUCTION_BYTES];
		struct instruction found =
			instruction_decode(memcpy(window, code->data + at, sizeof(window)));

		g_assert_true(found.effect == EFFECT_UNKNOWN ||
			      (found.size_bytes > 0 && found.size_bytes < MAX_INSTRUCTION_BYTES));
		g_assert_cmpint(found.count, <=, G_N_ELEMENTS(found.registers));
		for (int i = 0; i < found.count; i++)
			g_assert_cmpuint(found.registers[i], <, REGISTER_COUNT);
	}
}

static bool follow_code(struct fuzz_input *input)
{
	struct location locations[REGISTER_COUNT];
	struct rule rule = { .locations = locations };
	bool is_return = take_choice(input, 2);
	uint64_t offset = take_number(input, 1);

	check_decoding(input);
	g_assert_cmpint(pwrite(code_fd, input->data, input->bytes, 0), ==, input->bytes);
	g_assert_cmpint(ftruncate(code_fd, (off_t)input->bytes), ==, 0);
	if (!sigreturn_rule(code_fd, offset, &rule))
		bare_code_rule(code_fd, offset, is_return, &rule);
	g_assert_cmpint(rule.cfa.offset, >=, 0);
	for (int i = 0; i < rule.count; i++)
		g_assert_cmpint(locations[i].target, <, REGISTER_COUNT);
	g_autofree struct sample_record *sample = take_sample(input);

	check_step(sample, &rule, is_return);
	return rule.kind != RULE_UNKNOWN;
}

static bool run(struct fuzz_input *input)
{
	static bool (*const parts[])(struct fuzz_input *) = {
		[WALK] = walk, [EVALUATE] = evaluate, [FOLLOW_CODE] = follow_code
	};

	return TAKE_ONE_OF(input, parts)(input);
}

/* A real stack, through a callback and two signal handlers. */
static struct {
	const char *top;
	uint64_t registers[REGISTER_COUNT];
	uint64_t words[MAX_STACK_WORDS];
	size_t count;
} real;

/* The kernel's signal frame begins with one of the two arguments. */
__attribute__((no_sanitize("address"))) static void on_signal(int number, siginfo_t *info,
							      void *context)
{
	const char *frame = MIN((const char *)info, (const char *)context);

	if (number == SIGUSR1) {
		raise(SIGUSR2);
		return;
	}
	for (int i = 0; i < REGISTER_COUNT; i++)
		real.registers[i] = *(const uint64_t *)(frame + signal_frame_offset(i));
	for (const volatile uint64_t *at = (const uint64_t *)real.registers[REGISTER_SP];
	     (const char *)at < real.top && real.count < MAX_STACK_WORDS; at++)
		real.words[real.count++] = *at;
}

static int raise_first(G_GNUC_UNUSED const void *a, G_GNUC_UNUSED const void *b)
{
	return real.count ? 0 : raise(SIGUSR1);
}

static void *take_real_stack(G_GNUC_UNUSED void *unused)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	int pair[2] = { 0 };

	real.top = (const char *)__builtin_frame_address(0) + THREAD_START_BYTES;
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	qsort(pair, G_N_ELEMENTS(pair), sizeof(*pair), raise_first);
	signal(SIGUSR1, SIG_DFL);
	signal(SIGUSR2, SIG_DFL);
	return NULL;
}

/* All but addresses of code and of the stack become zeros, since they differ from run to run. */
static void put_word(GByteArray *seed, uint64_t word)
{
	uint64_t height = word - real.registers[REGISTER_SP];

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (word >= files[i].start && word < files[i].end) {
			put_number(seed, WORD_CODE | i << 8 | (word - files[i].start) << 16, 5);
			return;
		}
	if (height < real.count * WORD_BYTES)
		put_number(seed, WORD_STACK | height << 8, 3);
	else
		put_number(seed, WORD_ZERO, 1);
}

static void put_sample(GByteArray *seed, size_t words)
{
	put_number(seed, SAMPLE_USER, 3);
	put_word(seed, 0);
	for (int i = 0; i < REGISTER_COUNT; i++)
		put_word(seed, real.registers[i]);
	for (size_t i = 0; i < MIN(words, real.count); i++)
		put_word(seed, real.words[i]);
}

static void add_stack_seeds(GPtrArray *seeds)
{
	pthread_t thread;
	struct stack stack;

	g_assert_false(pthread_create(&thread, NULL, take_real_stack, NULL) ||
		       pthread_join(thread, NULL));
	for (size_t words = MAX_STACK_WORDS; words >= 32; words /= 2) {
		GByteArray *seed = add_seed(seeds);

		put_number(seed, WALK, 1);
		put_sample(seed, words);
	}
	const GByteArray *all = seeds->pdata[0];
	g_autofree struct sample_record *sample =
		take_sample(&(struct fuzz_input){ all->data + 1, all->len - 1 });
	g_autofree char *names = names_of(sample, &stack);

	if (!stack.whole || !strstr(names, "take_real_stack;"))
		g_error("the undamaged stack is not whole: %s", names);
}

static bool is_sigreturn(uint64_t address)
{
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		if (address >= files[i].start && address < files[i].end &&
		    files[i].end - address >= sizeof(SIGRETURN_CODE))
			return !memcmp((const void *)address, SIGRETURN_CODE,
				       sizeof(SIGRETURN_CODE) - 1);
	return false;
}

/* A signal frame that has interrupted itself, which mutations would take long to hit on. */
static void add_cycle_seed(GPtrArray *seeds)
{
	GByteArray *seed = add_seed(seeds);
	size_t at = 0;

	while (!is_sigreturn(real.words[at]))
		g_assert_cmpuint(++at, <, real.count);
	real.registers[REGISTER_PC] = real.words[at];
	for (int i = 0; i < REGISTER_COUNT; i++)
		real.words[signal_frame_offset(i) / WORD_BYTES] = real.registers[i];
	put_number(seed, WALK, 1);
	put_sample(seed, 128);
}

/* A PLT's, a realigned frame's, and one that loops. Each operation has a number from -2 to 13. */
static void add_expression_seeds(GPtrArray *seeds)
{
	static const int expressions[][12][2] = {
		{ { DW_OP_breg7, 8 },
		  { DW_OP_breg16 },
		  { DW_OP_lit15 },
		  { DW_OP_and },
		  { DW_OP_lit11 },
		  { DW_OP_ge },
		  { DW_OP_lit3 },
		  { DW_OP_shl },
		  { DW_OP_plus } },
		{ { DW_OP_bregx, REGISTER_SP % 14 },
		  { DW_OP_call_frame_cfa },
		  { DW_OP_deref_size, 4 },
		  { DW_OP_plus_uconst, 8 },
		  { DW_OP_swap },
		  { DW_OP_over },
		  { DW_OP_pick, 2 } },
		{ { DW_OP_lit1 },
		  { DW_OP_dup },
		  { DW_OP_bra, 3 },
		  { DW_OP_skip, -2 },
		  { DW_OP_neg },
		  { DW_OP_stack_value } },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++) {
		GByteArray *seed = add_seed(seeds);

		put_number(seed, EVALUATE, 2);
		for (int at = 0; expressions[i][at][0]; at++) {
			seed->data[1] = at;
			put_number(seed, expressions[i][at][0], 1);
			put_number(seed, 1 | (expressions[i][at][1] + 2) << 8, 2);
		}
		put_sample(seed, 16);
	}
}

/* Stretches of the C library from which a return can be reached. */
static void add_code_seeds(GPtrArray *seeds)
{
	guint end = seeds->len + CODE_SEEDS;

	for (uint64_t at = files->start; seeds->len < end && at + CODE_SEED_BYTES < files->end;
	     at += 8 * KIB) {
		GByteArray *seed = add_seed(seeds);

		put_number(seed, FOLLOW_CODE, 3);
		g_byte_array_append(seed, (const uint8_t *)at, CODE_SEED_BYTES);
		if (!run(&(struct fuzz_input){ seed->data, seed->len }))
			g_ptr_array_set_size(seeds, (int)seeds->len - 1);
	}
	g_assert_cmpuint(seeds->len, ==, end);
}

static bool name_kernel(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint64_t address, char *name,
			size_t name_bytes)
{
	return g_strlcpy(name, "schedule", name_bytes);
}

static void set_up(GPtrArray *seeds)
{
	g_unsetenv("DEBUGINFOD_URLS");
	processes = processes_create();
	runtimes =
		runtimes_create(runtime_table, &(struct runtime_options){ .processes = processes });
	stacks = stacks_create(processes, &(struct stacks_options){ .kernel.name = name_kernel,
								    .runtimes = runtimes });
	code_fd = memfd_create("code", MFD_CLOEXEC);
	struct image *image = processes_image(processes, getpid(), now_ns());
	const struct mapping *mapping;

	for (size_t at = 0; (mapping = image_mapping(image, at)); at++)
		for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
			files[i] = strstr(mapping->path, file_names[i]) ? *mapping : files[i];
	add_stack_seeds(seeds);
	add_cycle_seed(seeds);
	add_expression_seeds(seeds);
	add_code_seeds(seeds);
}

const struct fuzz_target fuzz_target = { "an unwinder's step goes up the stack, into mapped code",
					 20000, set_up, run };
