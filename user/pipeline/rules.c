#include "pipeline/rules.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ARROW "->"
#define EXAMPLE "write a rule like fwd:0:0 -> bwd:0:0"

/* Far above any name, and it bounds the pattern's backtracking. */
#define MAX_FRAGMENT_BYTES 256
#define QUOTED_BYTES 60

/* A name may hold colons and spaces, but not what looks like the end of another fragment. */
#define FRAGMENT_PATTERN                                                                           \
	"^\\s*+(?!.*:\\s*\\d+\\s*:\\s*\\d+[^:\\d]*[^:\\d\\s].*:)"                                  \
	"(.+?)\\s*:\\s*(-?[0-9]+)\\s*:\\s*(-?[0-9]+)\\s*$"

static void destroy_rule(void *data)
{
	struct order_rule *rule = data;

	g_free(rule->source);
	g_ptr_array_unref(rule->labels);
	g_free(rule);
}

GPtrArray *rules_create(void)
{
	return g_ptr_array_new_with_free_func(destroy_rule);
}

void rules_add(GPtrArray *rules, const char *source, int line, GPtrArray *labels)
{
	struct order_rule *rule = g_new(struct order_rule, 1);

	*rule = (struct order_rule){ text_clean(source, -1), line, labels };
	g_ptr_array_add(rules, rule);
}

static bool read_number(const GMatchInfo *match, int group, int64_t *number)
{
	g_autofree char *digits = g_match_info_fetch(match, group);

	return g_ascii_string_to_signed(digits, 10, INT32_MIN, INT32_MAX, number, NULL);
}

/* Its label, or NULL. */
static char *parse_fragment(const GRegex *pattern, const char *word, int64_t *stage)
{
	g_autoptr(GMatchInfo) match = NULL;
	int64_t microbatch;

	if (strlen(word) > MAX_FRAGMENT_BYTES || !g_regex_match(pattern, word, 0, &match) ||
	    !read_number(match, 2, stage) || !read_number(match, 3, &microbatch))
		return NULL;
	g_autofree char *name = g_match_info_fetch(match, 1);

	return fragment_label(name, (int32_t)*stage, (int32_t)microbatch);
}

static bool fail_syntax(const char *source, const char *word, GError **error)
{
	g_autofree char *quoted = text_clean(word, QUOTED_BYTES);

	if (!*word)
		return fail_usage(error, "%s: an arrow lacks a fragment on one side; " EXAMPLE,
				  source);
	return fail_usage(error, "%s: '%s' is not name:stage:microbatch; " EXAMPLE, source, quoted);
}

static bool parse_rule(const GRegex *pattern, const char *source, const char *line,
		       GPtrArray *labels, GError **error)
{
	g_auto(GStrv) words = g_strsplit(line, ARROW, -1);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	int64_t first_stage = 0, stage = 0;

	for (char **word = words; *word; word++) {
		char *label = parse_fragment(pattern, g_strstrip(*word), &stage);

		if (!label)
			return fail_syntax(source, *word, error);
		g_ptr_array_add(labels, label);
		first_stage = word == words ? stage : first_stage;
		if (stage != first_stage)
			return fail_usage(
				error,
				"%s: %s and %s are on different stages; a rule orders one "
				"stage, so write one for each",
				source, (char *)labels->pdata[0], label);
		if (!g_hash_table_add(seen, label))
			return fail_usage(
				error, "%s: %s is repeated, but runs once in a step; list it once",
				source, label);
	}
	return labels->len > 1 || fail_usage(error, "%s: %s alone orders nothing; " EXAMPLE, source,
					     (char *)labels->pdata[0]);
}

static bool parse_lines(GPtrArray *rules, const char *path, const char *text, GError **error)
{
	g_autoptr(GRegex) pattern = g_regex_new(FRAGMENT_PATTERN, 0, 0, NULL);

	for (int number = 1; *text; number++) {
		g_autofree char *line = g_strndup(text, strcspn(text, "#\r\n"));

		text += strcspn(text, "\r\n");
		text += *text == '\r';
		text += *text == '\n';
		if (!*g_strstrip(line))
			continue;
		g_autofree char *source = g_strdup_printf("%s:%d", path, number);
		g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);

		if (!parse_rule(pattern, source, line, labels, error))
			return false;
		rules_add(rules, source, number, g_steal_pointer(&labels));
	}
	return true;
}

bool rules_parse(GPtrArray *rules, const char *path, const char *bytes, size_t length,
		 GError **error)
{
	const char *end;
	int line = 1;

	if (length > MAX_RULES_BYTES)
		return fail_usage(error, "%s is over 1 MiB, the limit for rules; name a rules file",
				  path);
	if (!g_utf8_validate_len(bytes, length, &end)) {
		while (bytes < end)
			line += *bytes++ == '\n';
		return fail_usage(error, "%s:%d: this is not UTF-8 text; save the file as UTF-8",
				  path, line);
	}
	g_autofree char *text = g_strndup(bytes, length);
	size_t mark = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	guint before = rules->len;

	return parse_lines(rules, path, text + mark, error) &&
	       (rules->len > before || fail_usage(error, "%s holds no rule; " EXAMPLE, path));
}

bool rules_read(GPtrArray *rules, const char *path, GError **error)
{
	g_autofree char *bytes = g_malloc0(MAX_RULES_BYTES + 1);
	FILE *file = fopen(path, "re");
	size_t length = file ? fread(bytes, 1, MAX_RULES_BYTES + 1, file) : 0;
	int failure = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (failure)
		return fail(error, "cannot read %s: %s; give --rules a text file", path,
			    g_strerror(failure));
	return rules_parse(rules, path, bytes, length, error);
}
