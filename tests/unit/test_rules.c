#include "pipeline/rules.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* The rules with their lines, or the error. */
static char *parse(const char *bytes, size_t length)
{
	g_autoptr(GPtrArray) rules = rules_create();
	g_autoptr(GError) error = NULL;

	if (!rules_parse(rules, "r", bytes, length, &error))
		return g_strdup(error->message);
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < rules->len; i++) {
		const struct order_rule *rule = rules->pdata[i];

		g_string_append_printf(text, "[%d]", rule->line);
		for (guint j = 0; j < rule->labels->len; j++)
			g_string_append_printf(text, "<%s>", (char *)rule->labels->pdata[j]);
	}
	return g_string_free(text, false);
}

static void assert_begins(const char *file, const char *expected)
{
	g_autofree char *result = parse(file, strlen(file));

	if (!g_str_has_prefix(result, expected))
		fail_msg("'%s' does not begin with '%s'", result, expected);
}

static void an_untidy_file_reads_like_a_clean_one(G_GNUC_UNUSED void **state)
{
	static const char *const files[] = {
		"a:0:0 -> b:0:1\n\nc:1:0 -> d:1:2\n",
		"\357\273\277a:0:0 -> b:0:1\r\n\r\nc:1:0 -> d:1:2\r\n",
		"a:0:0->b:0:1\r\rc:1:0->d:1:2",
		"\t a : 0 : 00  ->\tb:0:1 # x -> y\n  # z\nc:1:0\302\240->\302\240d:1:2  \n\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		assert_begins(files[i], "[1]<a:0:0><b:0:1>[3]<c:1:0><d:1:2>");
}

static void names_may_hold_colons_and_spaces(G_GNUC_UNUSED void **state)
{
	assert_begins("nn::layer:2:0:0 -> all reduce:0:-1",
		      "[1]<nn::layer:2:0:0><all reduce:0:-1>");
}

static void a_bad_rule_gives_its_line_its_fragments_and_why(G_GNUC_UNUSED void **state)
{
	assert_begins("\r\na:0 -> b:0:0", "r:2: 'a:0' is not name:stage:microbatch");
	assert_begins("a:0:0 b:0:0 -> c:0:0", "r:1: 'a:0:0 b:0:0' is not name:");
	assert_begins("a:0:4294967296 -> b:0:0", "r:1: 'a:0:4294967296' is not name:");
	assert_begins("a:0:0 ->", "r:1: an arrow lacks a fragment");
	assert_begins("a:0:0", "r:1: a:0:0 alone orders nothing");
	assert_begins("a:0:0 -> b:0:0 -> a:0:00", "r:1: a:0:0 is repeated");
	assert_begins("a:0:0 -> b:1:0", "r:1: a:0:0 and b:1:0 are on different stages");
	assert_begins("#\n\xff", "r:2: this is not UTF-8");
	assert_begins("", "r holds no rule");
}

static void a_file_is_read_up_to_the_stated_size(G_GNUC_UNUSED void **state)
{
	g_autofree char *file = g_strdup_printf("%*s", (int)MAX_RULES_BYTES + 1, "a:0:0 -> b:0:0");

	assert_begins(file, "r is over 1 MiB");
	assert_begins(file + 1, "[1]<a:0:0><b:0:0>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_untidy_file_reads_like_a_clean_one),
		cmocka_unit_test(names_may_hold_colons_and_spaces),
		cmocka_unit_test(a_bad_rule_gives_its_line_its_fragments_and_why),
		cmocka_unit_test(a_file_is_read_up_to_the_stated_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
