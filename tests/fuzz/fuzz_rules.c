/* A rules file of any bytes, after a policy or none, and on through ordering and replay. */
#include <string.h>

#include "outputs.h"
#include "pipeline/policies.h"
#include "specimens.h"

static const char *const policies[] = { NULL, "gpipe", "1f1b", "serial" };
static struct pipeline *pipeline;

static char *rules_text(const GPtrArray *rules)
{
	GString *text = g_string_new("# A name may begin with a byte order mark.\n");

	for (guint i = 0; i < rules->len; i++) {
		const GPtrArray *labels = ((struct order_rule *)rules->pdata[i])->labels;

		g_assert_cmpuint(labels->len, >=, 2);
		for (guint at = 0; at < labels->len; at++)
			g_string_append_printf(text, "%s%s", (char *)labels->pdata[at],
					       at + 1 < labels->len ? " -> " : "\n");
	}
	return g_string_free(text, false);
}

static void check_reading_back(const GPtrArray *rules)
{
	g_autoptr(GPtrArray) again = rules_create();
	g_autofree char *text = rules_text(rules);
	GError *error = NULL;

	rules_parse(again, "again", text, strlen(text), &error);
	g_assert_no_error(error);
	g_autofree char *text_again = rules_text(again);

	g_assert_cmpstr(text, ==, text_again);
}

static bool run(struct fuzz_input *input)
{
	const char *policy = TAKE_ONE_OF(input, policies);
	g_autoptr(GPtrArray) rules = rules_create();
	g_autoptr(GError) error = NULL;

	if (policy)
		g_assert_true(policy_add_rules(policy_named(policy, NULL), pipeline, rules, NULL));
	if (!rules_parse(rules, "rules", (const char *)input->data, input->bytes, &error)) {
		check_error(error);
		g_assert_true(g_str_has_prefix(error->message, "rules"));
		return false;
	}
	check_reading_back(rules);
	check_schedule(pipeline, rules);
	return true;
}

static void set_up(GPtrArray *seeds)
{
	static const char *const files[] = {
		"fwd:0:0 -> bwd:0:0 -> fwd:0:1\n",
		"\357\273\277# The last stage\r\nfwd : 1 : 01->all reduce:1:-1 # late\r\n",
		"load:0:-1 -> update:0:-1\nupdate:0:-1 -> fwd:0:0\n\nbwd:1:1 -> bwd:1:0",
		"fwd:0:1->fwd:0:0\nfwd:1:0->fwd:1:1\nbwd:0:0->bwd:0:1->load:0:-1->fwd:0:1",
	};
	struct reader *reader = reader_open(specimen_path(SPECIMEN_PIPELINE), NULL);

	pipeline = pipeline_load(reader, NULL, NULL);
	reader_close(reader);
	g_autoptr(GPtrArray) none = rules_create();

	g_assert_true(pipeline->typical && check_schedule(pipeline, none));
	for (size_t i = 0; i < G_N_ELEMENTS(files) * G_N_ELEMENTS(policies); i++) {
		const char *file = files[i % G_N_ELEMENTS(files)];
		GByteArray *seed = add_seed(seeds);

		put_number(seed, i / G_N_ELEMENTS(files), 1);
		g_byte_array_append(seed, (const uint8_t *)file, strlen(file));
	}
}

const struct fuzz_target fuzz_target = { "rules are refused in one line, or kept by the replay",
					 20000, set_up, run };
