#include "runtimes/frame_rule.h"

#include <string.h>

#define COMPILED_KINDS (KIND(FRAME_NATIVE) | KIND(FRAME_INLINED) | KIND(FRAME_UNNAMED))

/* No pattern looks further into a name, and a template's can be very long. */
#define MAX_NAME_BYTES 256

struct compiled_rule {
	const struct frame_rule *rule;
	GPtrArray *files, *names; /* of GPatternSpec; or NULL */
};

struct frame_rules {
	GArray *compiled;
};

static void compiled_rule_clear(void *data)
{
	struct compiled_rule *compiled = data;

	g_clear_pointer(&compiled->files, g_ptr_array_unref);
	g_clear_pointer(&compiled->names, g_ptr_array_unref);
}

struct frame_rules *frame_rules_create(void)
{
	struct frame_rules *rules = g_new(struct frame_rules, 1);

	rules->compiled = array_of(struct compiled_rule);
	g_array_set_clear_func(rules->compiled, compiled_rule_clear);
	return rules;
}

void frame_rules_destroy(struct frame_rules *rules)
{
	g_array_unref(rules->compiled);
	g_free(rules);
}

static void pattern_destroy(void *pattern)
{
	g_pattern_spec_free(pattern);
}

static GPtrArray *compile(const char *patterns)
{
	if (!patterns)
		return NULL;
	g_auto(GStrv) words = g_strsplit(patterns, " ", 0);
	GPtrArray *compiled = g_ptr_array_new_with_free_func(pattern_destroy);

	for (char **word = words; *word; word++)
		g_ptr_array_add(compiled, g_pattern_spec_new(*word));
	return compiled;
}

void frame_rules_add(struct frame_rules *rules, const struct frame_rule *table)
{
	for (const struct frame_rule *rule = table; rule && (rule->names || rule->files); rule++) {
		struct compiled_rule compiled = { .rule = rule,
						  .files = compile(rule->files),
						  .names = compile(rule->names) };

		g_array_append_val(rules->compiled, compiled);
	}
}

static bool matches(const GPtrArray *patterns, const char *text)
{
	size_t length = strlen(text);

	for (guint i = 0; patterns && i < patterns->len; i++)
		if (g_pattern_spec_match(patterns->pdata[i], length, text, NULL))
			return true;
	return !patterns;
}

/* GLib's patterns trust their text to be UTF-8, which a name from the target need not be. */
static void copy_as_ascii(char to[MAX_NAME_BYTES], const char *from, char end)
{
	size_t length = 0;

	for (; from[length] && from[length] != end && length < MAX_NAME_BYTES - 1; length++)
		to[length] = (char)(from[length] & 0x80 ? '?' : from[length]);
	to[length] = '\0';
}

const struct frame_rule *frame_rules_find(const struct frame_rules *rules,
					  const struct frame *frame)
{
	static const struct frame_rule none;
	const char *path = frame->module ?: frame->source ?: "", *slash = strrchr(path, '/');
	char file[MAX_NAME_BYTES], name[MAX_NAME_BYTES];

	if (!rules)
		return &none;
	copy_as_ascii(file, slash ? slash + 1 : path, '\0');
	copy_as_ascii(name, frame->name, '@');
	array_each(struct compiled_rule, at, rules->compiled)
		if ((at->rule->kinds ?: COMPILED_KINDS) & KIND(frame->kind) &&
		    matches(at->files, file) && matches(at->names, name))
			return at->rule;
	return &none;
}
