#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void assert_cleaned(const char *text, gssize max_bytes, const char *expected)
{
	g_autofree char *clean = text_clean(text, max_bytes);

	assert_string_equal(clean, expected);
}

static void cleaning_replaces_only_what_could_steer_a_terminal(G_GNUC_UNUSED void **state)
{
	assert_cleaned("größe<int>; x", -1, "größe<int>; x");
	assert_cleaned("a\nb\033[2J", -1, "a\ufffdb\ufffd[2J");
	assert_cleaned("a\u2028b\u200fc", -1, "a\ufffdb\ufffdc");
}

static void cleaning_stops_at_the_limit_even_inside_a_character(G_GNUC_UNUSED void **state)
{
	const char unterminated[] = { 'a', 'b' };

	assert_cleaned(unterminated, sizeof(unterminated), "ab");
	assert_cleaned("aö", 2, "a\ufffd");
	assert_cleaned("a\0b", 3, "a");
}

static bool is_balanced(const char *text)
{
	int depth = 0;

	for (; *text && depth >= 0; text++)
		depth += (strchr("<([{", *text) != NULL) - (strchr(">)]}", *text) != NULL);
	return depth == 0;
}

static void a_name_fits_any_width_with_balanced_brackets(G_GNUC_UNUSED void **state)
{
	const char *name =
		"ns::größe<std::pair<int, std::vector<char>>>::at(int (*)[3])::{lambda()}";

	for (int columns = 1; columns < 90; columns++) {
		g_autofree char *shorter = text_shorten(name, columns);

		assert_true(g_utf8_validate(shorter, -1, NULL));
		assert_in_range(g_utf8_strlen(shorter, -1), 1, columns);
		assert_true(is_balanced(shorter));
		assert_int_equal(strcmp(shorter, name) == 0, columns >= g_utf8_strlen(name, -1));
	}
}

static void an_operator_opens_no_bracket(G_GNUC_UNUSED void **state)
{
	g_autofree char *shorter = text_shorten("log::operator<<(std::ostream&, int)", 22);

	assert_string_equal(shorter, "log::operator<<(…)");
}

static void numbers_take_the_unit_that_reads_best(G_GNUC_UNUSED void **state)
{
	assert_string_equal(duration_text(0).s, "0");
	assert_string_equal(duration_text(8.1e6).s, "8.1 ms");
	assert_string_equal(duration_text(-250e3).s, "-250 us");
	assert_string_equal(duration_text(999.9e6).s, "1.0 s");
	assert_string_equal(bytes_text(512).s, "512 B");
	assert_string_equal(bytes_text(4e6).s, "4.0 MB");
}

static void shares_near_none_and_all_keep_a_decimal(G_GNUC_UNUSED void **state)
{
	assert_string_equal(percent_text(0).s, "0%");
	assert_string_equal(percent_text(0.004).s, "0.4%");
	assert_string_equal(percent_text(0.37).s, "37%");
	assert_string_equal(percent_text(0.997).s, "99.7%");
	assert_string_equal(percent_text(1).s, "100%");
}

static int64_t parsed_ns(const char *text)
{
	int64_t ns = 0;

	return parse_duration(text, &ns) ? ns : -1;
}

static void durations_are_seconds_unless_they_name_a_unit(G_GNUC_UNUSED void **state)
{
	assert_int_equal(parsed_ns("10"), 10000000000);
	assert_int_equal(parsed_ns("2.5s"), 2500000000);
	assert_int_equal(parsed_ns("500ms"), 500000000);
	assert_int_equal(parsed_ns("5m"), 300000000000);
}

static void what_is_no_time_above_zero_is_refused(G_GNUC_UNUSED void **state)
{
	const char *wrong[] = { "", "s", "0", "-1", "nan", "inf", "1e30", "5 weeks", "1s2" };

	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		assert_int_equal(parsed_ns(wrong[i]), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cleaning_replaces_only_what_could_steer_a_terminal),
		cmocka_unit_test(cleaning_stops_at_the_limit_even_inside_a_character),
		cmocka_unit_test(a_name_fits_any_width_with_balanced_brackets),
		cmocka_unit_test(an_operator_opens_no_bracket),
		cmocka_unit_test(numbers_take_the_unit_that_reads_best),
		cmocka_unit_test(shares_near_none_and_all_keep_a_decimal),
		cmocka_unit_test(durations_are_seconds_unless_they_name_a_unit),
		cmocka_unit_test(what_is_no_time_above_zero_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
