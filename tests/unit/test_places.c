/* The choice of a probe's place: on made-up code, and on real libraries against objdump. */
#include "elf/elf_file.h"
#include "probes/code_file.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

#if defined(__x86_64__)

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"
#define NOWHERE (-1)

/* The list in objdump's words. A prefix would come first, and so not match. */
#define EMULATED "^(push +%r[0-9a-z]+|j[a-z]{1,3} +[0-9a-f]+ <.*|call +[0-9a-f]+ <.*|nop *)$"
#define STEPPED                                                                                    \
	"^(endbr64|ret|leave|pop|call|jmp|lea|movabs|mov[sz][bwl][wlq]|"                           \
	"(mov|add|or|adc|sbb|and|sub|xor|cmp|test|inc|dec)[blq]?)( |$)"
#define FORBIDDEN "%rip|%[xyz]mm|%[c-gs]s\\b"
#define LEAVES "^([a-z0-9]+ +)*(j[a-z]+|call|ret|syscall|loop[a-z]*|rep[a-z]*|ud2|hlt|int3?)( |$)"

struct line {
	uint64_t address;
	int first_byte;
	char *text;
};

struct listing {
	GArray *lines;
	GStringChunk *texts;
	GHashTable *targets; /* of jumps within a function */
	int misread;	     /* instructions whose size we know, but wrongly */
};

static void take_line(struct listing *listing, const char *text)
{
	uint8_t code[MAX_INSTRUCTION_BYTES] = { 0 };
	char *at;
	struct line line = { .address = strtoull(text, &at, 16) };
	int size_bytes = 0;

	if (at[0] != ':' || at[1] != '\t')
		return;
	for (at += 2; g_ascii_isxdigit(*at) && size_bytes < MAX_INSTRUCTION_BYTES; at += 3)
		code[size_bytes++] = g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]);
	line.first_byte = code[0];
	line.text = g_strchomp(g_string_chunk_insert(listing->texts, at + strspn(at, " \t")));
	g_array_append_val(listing->lines, line);
	struct instruction ours = instruction_decode(code);

	/* objdump joins `fwait` to the next instruction. */
	listing->misread += ours.size_bytes && ours.size_bytes != size_bytes && code[0] != 0x9b;
	/* A short jump never leaves its function. A long one may come from its cold part. */
	if (line.text[0] == 'j' && size_bytes == 2 && !strchr(line.text, '*'))
		g_hash_table_add(listing->targets,
				 GSIZE_TO_POINTER(strtoull(strchr(line.text, ' '), NULL, 16)));
}

static struct listing disassemble(const char *path)
{
	g_autofree char *command = g_strconcat("objdump -d -j .text --insn-width=16 ", path, NULL);
	struct listing listing = { .lines = array_of(struct line),
				   .texts = g_string_chunk_new(MIB),
				   .targets = g_hash_table_new(NULL, NULL) };
	FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */
	g_autofree char *text = NULL;
	size_t room = 0;

	while (getline(&text, &room, output) > 0)
		take_line(&listing, text);
	assert_int_equal(pclose(output), 0);
	return listing;
}

struct checker {
	struct listing listing;
	GRegex *emulated, *stepped, *forbidden, *leaves;
};

/* Whether it runs on to a return or a tail call, past no call and no short jump back. */
static bool ends_its_function(const struct checker *checker, const struct line *line)
{
	for (; !strstr(line->text, "ret") && !strstr(line->text, "jmp    *"); line++) {
		bool branches = line->text[0] == 'j' && !g_str_has_prefix(line->text, "jmp");

		if (branches ? line[1].address - line->address == 2 &&
				       strtoull(strchr(line->text, ' '), NULL, 16) <= line->address
			     : g_regex_match(checker->leaves, line->text, 0, NULL))
			return false;
	}
	return true;
}

static void check(const struct checker *checker, const struct line *site, struct probe_place place,
		  bool shadow_stacks)
{
	const struct line *line = site;

	for (; line->address < site->address + place.moved_bytes; line++)
		if (g_regex_match(checker->leaves, line->text, 0, NULL) ||
		    (g_hash_table_contains(checker->listing.targets,
					   GSIZE_TO_POINTER(line[1].address)) &&
		     !ends_its_function(checker, line + 1)))
			fail_msg("%" PRIx64 " was passed: %s", line->address, line->text);
	GRegex *list = place.way == PROBE_EMULATED ? checker->emulated : checker->stepped;

	if (line->address != site->address + place.moved_bytes || line->first_byte == 0x62 ||
	    !g_regex_match(list, line->text, 0, NULL) ||
	    g_regex_match(checker->forbidden, line->text, 0, NULL) ||
	    (shadow_stacks && g_str_has_prefix(line->text, "call")))
		fail_msg("%" PRIx64 " was chosen: %s", line->address, line->text);
}

static void check_returns(const struct checker *checker, struct code_file *file, const char *name,
			  bool shadow_stacks)
{
	g_autoptr(Elf) elf = elf_file_open(code_file_fd(file));
	const GArray *lines = checker->listing.lines;
	double counts[PROBE_EMULATED + 1] = { 0 }, sites = 0;
	GElf_Shdr text;

	assert_non_null(elf_file_section(elf, ".text", &text));
	for (guint i = 1; i < lines->len; i++) {
		const struct line *site = &g_array_index(lines, struct line, i);
		uint64_t offset = site->address - text.sh_addr + text.sh_offset;

		/* A call that ends its function never returns. */
		if (!g_str_has_prefix(site[-1].text, "call") ||
		    !code_file_has_instruction(file, offset))
			continue;
		struct probe_place place =
			code_file_place(file, offset, MARK_RETURN, shadow_stacks);

		if (place.way != PROBE_NEVER)
			check(checker, site, place, shadow_stacks);
		counts[place.way]++;
		sites++;
	}
	print_message("%s%s: %.0f return sites, %.1f%% emulated, %.1f%% stepped, %.1f%% no place\n",
		      name, shadow_stacks ? " with shadow stacks" : "", sites,
		      100 * counts[PROBE_EMULATED] / sites, 100 * counts[PROBE_STEPPED] / sites,
		      100 * counts[PROBE_NEVER] / sites);
	assert_true(sites > 1000 && counts[PROBE_NEVER] < sites / 4);
	assert_true(shadow_stacks || counts[PROBE_EMULATED] > sites / 2);
}

static void every_return_gets_a_listed_instruction_or_none(void **name)
{
	g_autofree char *path = g_strconcat(LIBRARIES, *name, NULL);
	g_autoptr(GHashTable) files = code_files_create();
	g_autoptr(GRegex) emulated = g_regex_new(EMULATED, 0, 0, NULL);
	g_autoptr(GRegex) stepped = g_regex_new(STEPPED, 0, 0, NULL);
	g_autoptr(GRegex) forbidden = g_regex_new(FORBIDDEN, 0, 0, NULL);
	g_autoptr(GRegex) leaves = g_regex_new(LEAVES, 0, 0, NULL);
	struct code_file *file = code_file_acquire(files, open(path, O_RDONLY | O_CLOEXEC));
	struct checker checker = { disassemble(path), emulated, stepped, forbidden, leaves };

	assert_int_equal(checker.listing.misread, 0);
	check_returns(&checker, file, *name, false);
	check_returns(&checker, file, *name, true);
	code_file_release(file);
	g_array_unref(checker.listing.lines);
	g_string_chunk_free(checker.listing.texts);
	g_hash_table_unref(checker.listing.targets);
}

/* Where the probe for a site at the start of that code goes. */
#define PLACE(code, ...) place_in(code, sizeof(code) - 1, &(struct site_needs){ __VA_ARGS__ })

static struct probe_place place_in(const char *code, size_t size_bytes,
				   const struct site_needs *needs)
{
	uint8_t bytes[4 * MAX_INSTRUCTION_BYTES] = { 0 };
	g_autofree struct function_code *function =
		function_code_study(memcpy(bytes, code, size_bytes), size_bytes);

	return choose_place(function, 0, needs);
}

static int offset_of(struct probe_place place)
{
	return place.way == PROBE_NEVER ? NOWHERE : (int)place.moved_bytes;
}

#define VPSHUFD "\xc5\xf9\x70\x03\x01"
#define CLEAR_RDI "\x31\xff"
#define LOWER_RSP "\x48\x83\xec\x18"
#define PUSH "\x53"
#define CALL "\xe8\x00\x01\x00\x00"
#define LOOP "\xff\xcb\x75\xfc"
#define SWITCH "\xff\xe0"
#define RET "\xc3"

static void a_probe_moves_on_to_an_emulated_instruction(G_GNUC_UNUSED void **state)
{
	struct probe_place place = PLACE(VPSHUFD LOWER_RSP PUSH RET, .reads = 0);

	assert_int_equal(place.way, PROBE_EMULATED);
	assert_int_equal(place.moved_bytes, 9);
	assert_int_equal(place.sp_change, -0x18);
}

static void it_stops_before_an_argument_that_it_reads_is_lost(G_GNUC_UNUSED void **state)
{
	assert_int_equal(offset_of(PLACE(CLEAR_RDI PUSH RET, .reads = ARGUMENT_BIT(2))), 2);
	assert_int_equal(offset_of(PLACE(CLEAR_RDI PUSH RET, .reads = ARGUMENT_BIT(1))), 0);
}

static void a_call_is_never_probed_where_shadow_stacks_may_be(G_GNUC_UNUSED void **state)
{
	assert_int_equal(offset_of(PLACE(CALL RET, .shadow_stacks = false)), 0);
	assert_int_equal(offset_of(PLACE(CALL RET, .shadow_stacks = true)), NOWHERE);
}

static void a_loop_is_passed_whole_or_not_at_all(G_GNUC_UNUSED void **state)
{
	assert_int_equal(offset_of(PLACE(VPSHUFD LOOP RET, .at_loop = AT_LOOP_GIVE_UP)), NOWHERE);
	assert_int_equal(offset_of(PLACE(VPSHUFD LOOP RET, .at_loop = AT_LOOP_PASS)), 9);
	assert_int_equal(offset_of(PLACE(CLEAR_RDI LOOP RET, .at_loop = AT_LOOP_PASS)), 0);
}

/* In both a jump joins the branch at 2. That goes to a failed stack check, or to the jump. */
#define CHECKED_END CLEAR_RDI "\x75\x03" RET "\xeb\xfb" CALL
#define LOOPING_END CLEAR_RDI "\x75\x01" RET "\xeb\xfb"

static void a_return_may_be_seen_where_other_ways_join_it_but_in_no_loop(G_GNUC_UNUSED void **state)
{
	assert_int_equal(offset_of(PLACE(CHECKED_END, .ignores_strays = true)), 2);
	assert_int_equal(offset_of(PLACE(CHECKED_END, .ignores_strays = false)), 0);
	assert_int_equal(offset_of(PLACE(LOOPING_END, .ignores_strays = true)), 0);
}

static void nothing_is_passed_where_a_switch_may_jump_to(G_GNUC_UNUSED void **state)
{
	assert_int_equal(offset_of(PLACE(VPSHUFD PUSH SWITCH, .reads = 0)), NOWHERE);
}

#define IN_LIBRARY(name)                                                                           \
	cmocka_unit_test_prestate(every_return_gets_a_listed_instruction_or_none, name)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_probe_moves_on_to_an_emulated_instruction),
		cmocka_unit_test(it_stops_before_an_argument_that_it_reads_is_lost),
		cmocka_unit_test(a_call_is_never_probed_where_shadow_stacks_may_be),
		cmocka_unit_test(a_loop_is_passed_whole_or_not_at_all),
		cmocka_unit_test(a_return_may_be_seen_where_other_ways_join_it_but_in_no_loop),
		cmocka_unit_test(nothing_is_passed_where_a_switch_may_jump_to),
		IN_LIBRARY("libc.so.6"),
		IN_LIBRARY("libgomp.so.1"),
		IN_LIBRARY("liblammps.so.0"),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
	return puts("The tests of places are written in x86-64's instructions.") < 0;
}

#endif
