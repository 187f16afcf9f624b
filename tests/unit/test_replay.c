#include "pipeline/measure.h"
#include "pipeline/policies.h"
#include "pipeline/replay.h"
#include "recording/writer.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define STEPS 4
#define MAX_STAGES 5
#define MAX_BATCHES 8
#define PASS_NS NS_PER_MS

/* A run under GPipe. */
struct plan {
	int stages, batches;
	int64_t handover_ns, outside_ns;
	GRand *random; /* of durations; without it they are equal */
	bool unnumbered;
	int64_t from_ns; /* what began earlier is not recorded */
};

static int64_t write_step(struct writer *writer, const struct plan *plan, int step,
			  int64_t start_ns)
{
	int64_t free_ns[MAX_STAGES] = { 0 }, ready_ns[MAX_BATCHES] = { 0 };

	for (int hop = 0; hop < 2 * plan->stages; hop++)
		for (int batch = 0; batch < plan->batches; batch++) {
			int stage = MIN(hop, 2 * plan->stages - 1 - hop);
			int64_t delay_ns = hop && hop != plan->stages ? plan->handover_ns : 0;
			int64_t begin_ns = MAX(free_ns[stage], ready_ns[batch] + delay_ns);

			free_ns[stage] = ready_ns[batch] =
				begin_ns + (plan->random
						    ? g_rand_int_range(plan->random, 1, PASS_NS)
						    : PASS_NS);
			if (start_ns + begin_ns >= plan->from_ns)
				writer_fragment(writer,
						&(struct fragment_row){
							.step = plan->unnumbered ? NO_STEP : step,
							.name = hop == stage ? "fwd" : "bwd",
							.stage = stage,
							.microbatch = batch,
							.thread = 1,
							.begin_ns = start_ns + begin_ns,
							.end_ns = start_ns + free_ns[stage] });
		}
	return start_ns + free_ns[0] + plan->outside_ns;
}

static struct pipeline *record(struct plan plan)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "run.cprof", NULL);
	struct run run = { "id",
			   "node",
			   "6.1.0",
			   "train",
			   "shuffle",
			   "auto",
			   "",
			   .frequency_hz = 99,
			   .window_ns = NS_PER_S };
	struct writer *writer = writer_create(path, &run, NULL);
	int64_t time_ns = 0;

	for (int step = 0; step < STEPS; step++)
		time_ns = write_step(writer, &plan, step, time_ns);
	assert_true(writer_finish(writer, time_ns, NULL));
	writer_destroy(writer);
	struct reader *reader = reader_open(path, NULL);
	struct pipeline *pipeline = pipeline_load(reader, NULL, NULL);

	assert_true(reader_check(reader, NULL));
	reader_close(reader);
	g_remove(path);
	g_rmdir(folder);
	return pipeline;
}

static struct measures predict(const struct pipeline *pipeline, const char *policy)
{
	g_autoptr(GPtrArray) rules = rules_create();

	assert_true(policy_add_rules(policy_named(policy, NULL), pipeline, rules, NULL));
	g_autoptr(order_t) order = order_create(pipeline, rules, NULL);
	g_autofree struct span *spans = replay(pipeline, order, NULL);

	return measure_step(pipeline, spans);
}

static void equal_durations_give_the_textbook_bubble_and_flights(G_GNUC_UNUSED void **state)
{
	for (int p = 1; p <= MAX_STAGES; p++)
		for (int m = 1; m <= MAX_BATCHES; m++) {
			g_autoptr(pipeline_t) pipeline =
				record((struct plan){ .stages = p, .batches = m });
			struct measures gpipe = predict(pipeline, "gpipe");
			struct measures alternating = predict(pipeline, "1f1b");

			assert_float_equal(gpipe.bubble, ratio(p - 1, m + p - 1), 1e-6);
			assert_float_equal(alternating.bubble, ratio(p - 1, m + p - 1), 1e-6);
			assert_int_equal(gpipe.peak_in_flight, m);
			assert_int_equal(alternating.peak_in_flight, MIN(p, m));
			assert_int_equal(predict(pipeline, "serial").peak_in_flight, 1);
		}
}

static void hand_overs_and_the_time_outside_are_predicted(G_GNUC_UNUSED void **state)
{
	g_autoptr(pipeline_t) pipeline =
		record((struct plan){ 2, 4, .handover_ns = 300000, .outside_ns = 7000 });

	assert_int_equal(predict(pipeline, "gpipe").step_ns, 10 * PASS_NS + 600000 + 7000);
	assert_int_equal(predict(pipeline, "serial").step_ns, 4 * (4 * PASS_NS + 600000) + 7000);
}

static void a_step_joined_midway_is_left_out_numbered_or_not(G_GNUC_UNUSED void **state)
{
	for (int i = 2; i < 16; i++) {
		g_autoptr(pipeline_t) pipeline = record(
			(struct plan){ 2, 3, .unnumbered = i % 2, .from_ns = i / 2 * PASS_NS });

		assert_int_equal(pipeline->steps->len, STEPS - 1);
		assert_int_equal(pipeline->left_out, 1);
		assert_string_equal(pipeline->fragments[0].label, "fwd:0:0");
		assert_int_equal(predict(pipeline, "gpipe").step_ns, 8 * PASS_NS);
	}
}

/* Stage 0's order under the rules, or the error. */
static void assert_outcome(const char *text, const char *expected)
{
	g_autoptr(pipeline_t) pipeline = record((struct plan){ .stages = 2, .batches = 3 });
	g_autoptr(GPtrArray) rules = rules_create();
	g_autoptr(GString) outcome = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	assert_true(rules_parse(rules, "r", text, strlen(text), NULL));
	g_autoptr(order_t) order = order_create(pipeline, rules, &error);

	if (!order)
		g_string_append(outcome, error->message);
	else
		array_each(int, index, order->sequence)
			if (pipeline->fragments[*index].stage == 0)
				g_string_append_printf(outcome, "%s ",
						       pipeline->fragments[*index].label);
	assert_string_equal(g_string_truncate(outcome, strlen(expected))->str, expected);
}

static void what_no_rule_orders_keeps_its_observed_order(G_GNUC_UNUSED void **state)
{
	assert_outcome("bwd:0:0 -> fwd:0:2", "fwd:0:0 fwd:0:1 bwd:0:0 fwd:0:2 bwd:0:1 bwd:0:2 ");
}

static void an_impossible_rule_is_explained(G_GNUC_UNUSED void **state)
{
	assert_outcome("\nfwd:0:0 -> fwd:0:3", "r:2: fwd:0:3 is unknown");
	assert_outcome("fwd:0:0 -> fwd:0:1 -> fwd:0:2\nfwd:0:2 -> fwd:0:0",
		       "r:2: fwd:0:2 -> fwd:0:0 closes a cycle of rules: "
		       "fwd:0:0 -> fwd:0:1 (r:1) -> fwd:0:2 (r:1);");
	assert_outcome("bwd:0:0 -> fwd:0:1\nfwd:1:1 -> bwd:1:0",
		       "r:2: fwd:1:1 -> bwd:1:0 conflicts with a dependency: bwd:1:0 -> "
		       "bwd:0:0 (dependency) -> fwd:0:1 (r:1) -> fwd:1:1 (dependency);");
}

static void add_random_rule(const struct pipeline *pipeline, GPtrArray *rules, GRand *random)
{
	GPtrArray *labels = g_ptr_array_new();
	int lane = g_rand_int_range(random, 0, (int)pipeline->stages->len);
	guint length = g_rand_int_range(random, 2, 5);

	while (labels->len < length) {
		const struct fragment *fragment =
			&pipeline->fragments[g_rand_int_range(random, 0, pipeline->count)];

		if (fragment->lane == lane && !g_ptr_array_find(labels, fragment->label, NULL))
			g_ptr_array_add(labels, (char *)fragment->label);
	}
	rules_add(rules, "random", 0, labels);
}

static void assert_kept(const struct pipeline *pipeline, const GPtrArray *rules,
			const struct span *spans)
{
	const struct span *was = pipeline->typical->spans;

	for (guint i = 0; i < rules->len; i++) {
		const GPtrArray *labels = ((struct order_rule *)rules->pdata[i])->labels;

		for (guint j = 1; j < labels->len; j++)
			assert_true(spans[pipeline_find(pipeline, labels->pdata[j - 1])].end_ns <=
				    spans[pipeline_find(pipeline, labels->pdata[j])].begin_ns);
	}
	for (int a = 0; a < pipeline->count; a++)
		for (int b = 0; b < pipeline->count; b++) {
			const struct fragment *x = &pipeline->fragments[a],
					      *y = &pipeline->fragments[b];
			bool before = spans[a].end_ns <= spans[b].begin_ns;

			if (x->microbatch == y->microbatch && was[a].begin_ns < was[b].begin_ns)
				assert_true(before);
			if (x->stage == y->stage && a != b)
				assert_true(before || spans[b].end_ns <= spans[a].begin_ns);
		}
}

static void every_replay_keeps_every_rule_and_dependency(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int replays = 0;

	for (int trial = 0; trial < 60; trial++) {
		g_autoptr(pipeline_t) pipeline =
			record((struct plan){ 1 + trial % MAX_STAGES, 2 + trial % (MAX_BATCHES - 1),
					      .handover_ns = trial * NS_PER_US, .random = random });
		g_autoptr(GPtrArray) rules = rules_create();

		for (int attempt = 0; attempt < 30; attempt++) {
			add_random_rule(pipeline, rules, random);
			g_autoptr(order_t) order = order_create(pipeline, rules, NULL);

			if (!order) {
				g_ptr_array_remove_index(rules, rules->len - 1);
				continue;
			}
			g_autofree struct span *spans = replay(pipeline, order, NULL);

			assert_kept(pipeline, rules, spans);
			replays++;
		}
	}
	assert_true(replays > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_durations_give_the_textbook_bubble_and_flights),
		cmocka_unit_test(hand_overs_and_the_time_outside_are_predicted),
		cmocka_unit_test(a_step_joined_midway_is_left_out_numbered_or_not),
		cmocka_unit_test(what_no_rule_orders_keeps_its_observed_order),
		cmocka_unit_test(an_impossible_rule_is_explained),
		cmocka_unit_test(every_replay_keeps_every_rule_and_dependency),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
