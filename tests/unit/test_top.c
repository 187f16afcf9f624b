#include "top/draw.h"
#include "top/keys.h"
#include "top/spool.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define WINDOW_NS (10 * NS_PER_S)
#define FIRST_TID 5000
#define STEPS 1000

#define assert_shows(screen, text) assert_non_null(strstr(screen, text))

/* A worker on each core, running 80% of the time. The one on `late_cpu` is a straggler. */
static struct diagnosis *team_of(int cores, int late_cpu)
{
	struct diagnosis *made = diagnosis_create();
	struct times times = { .running_ns = WINDOW_NS / 10 * 8, .runnable_ns = WINDOW_NS / 10 };
	struct straggler late = { .place = { .cpu = late_cpu, .tid = FIRST_TID + late_cpu },
				  .site = "main",
				  .late_ns = 3 * NS_PER_MS };

	made->run = (struct run_summary){ .target = "PID 5000", .duration_ns = WINDOW_NS };
	made->verdict = "One worker is late, because backup takes its CPU.";
	made->selected_samples = 100;
	made->steps.count = STEPS;
	made->steps.source = SOURCE_PTHREAD;
	made->steps.median_ns = made->steps.p90_ns = 8 * NS_PER_MS;
	for (int i = 0; i < STEPS; i++) {
		struct step_bin bin = { .count = 1, .max_ns = 8 * NS_PER_MS };

		g_array_append_val(made->steps.series, bin);
	}
	for (int i = 0; i < cores; i++) {
		struct cpu_summary cpu = { .cpu = i, .times = times };
		struct thread_summary thread = { .place = { .name = "solver",
							    .cpu = i,
							    .tid = FIRST_TID + i,
							    .rank = NO_VALUE },
						 .times = times };

		g_array_append_val(made->cpus, cpu);
		g_array_append_val(made->threads, thread);
	}
	g_array_append_val(made->stragglers, late);
	g_array_append_vals(made->functions,
			    &(struct function_summary){ "relax", "/a/b", .self = 75, .total = 90 },
			    1);
	return made;
}

static void show(struct view *view, struct diagnosis *diagnosis)
{
	g_autoptr(GArray) online = array_of(int);

	for (int cpu = 0; cpu < 4; cpu++)
		g_array_append_val(online, cpu);
	view_update(view, diagnosis, online);
}

static struct view *view_of(struct diagnosis *diagnosis)
{
	struct view *view = view_create();

	show(view, diagnosis);
	return view;
}

static char *screen_of(const struct view *view, int height, int width)
{
	WINDOW *pad = newpad(height, width);
	GString *text = g_string_new(NULL);
	g_autofree wchar_t *row = g_new0(wchar_t, width + 1);

	draw_view(pad, view);
	for (int y = 0; y < height; y++) {
		mvwinnwstr(pad, y, 0, row, width);
		for (const wchar_t *c = row; *c; c++)
			g_string_append_unichar(text, *c);
		g_string_append_c(text, '\n');
	}
	delwin(pad);
	return g_string_free(text, false);
}

static void press(struct view *view, int key)
{
	struct layout layout = layout_of(view, 24, 80);

	assert_true(view_press(view, &layout.grid, key));
}

static void all_of_256_cores_fit_a_small_screen_with_the_rest(G_GNUC_UNUSED void **state)
{
	g_autoptr(view_t) view = view_of(team_of(256, 201));
	g_autofree char *screen = screen_of(view, 24, 80);

	for (int first = 0; first < 192; first += 64) {
		g_autofree char *row = g_strdup_printf("^ *%d( ▆{8}){8} *$", first);

		assert_true(g_regex_match_simple(row, screen, G_REGEX_MULTILINE, 0));
	}
	assert_shows(screen, " 192 ▆▆▆▆▆▆▆▆ ▆!▆▆▆▆▆▆ ");
	assert_shows(screen, "backup takes its CPU.");
	assert_shows(screen, "median 8.0 ms");
	assert_shows(screen, "75%    90%  relax");
	assert_shows(screen, "q quit");
}

static void a_few_cores_get_bars_and_figures_even_when_idle(G_GNUC_UNUSED void **state)
{
	g_autoptr(view_t) view = view_of(team_of(2, 1));
	g_autofree char *screen = screen_of(view, 24, 80);

	assert_true(g_regex_match_simple("\n!  1 ▇{48}▒{6}·{6}  80% \\+3.0 ms", screen, 0, 0));
	assert_true(g_regex_match_simple("\n   3 ·{60}   0%", screen, 0, 0));
}

static void bands_fill_a_screen_of_any_size_without_overlap(G_GNUC_UNUSED void **state)
{
	g_autoptr(view_t) view = view_of(team_of(256, 201));

	view->warning = g_strdup("warning: something");
	for (int pane = 0; pane < PANE_COUNT; pane++, view_switch_pane(view))
		for (int height = 1; height < 70; height += 1 + height / 6)
			for (int width = 1; width < 250; width += 1 + width / 2) {
				struct layout layout = layout_of(view, height, width);
				g_autofree char *screen = screen_of(view, height, width);
				int end = 0;

				for (int name = 0; name < BAND_COUNT; name++) {
					assert_true(layout.bands[name].top >= end);
					end = layout.bands[name].top + layout.bands[name].height;
				}
				assert_int_equal(end, height);
				assert_true(width < 8 || strstr(screen, "One"));
			}
}

static void keys_start_at_the_straggler_and_stop_at_the_ends(G_GNUC_UNUSED void **state)
{
	g_autoptr(view_t) view = view_of(team_of(256, 201));
	const int moves[][2] = { { KEY_DOWN, 201 }, { KEY_UP, 137 },	       { KEY_LEFT, 136 },
				 { KEY_END, 255 },  { KEY_RIGHT, 255 },	       { KEY_HOME, 0 },
				 { KEY_UP, 0 },	    { '\t', FIRST_TID + 201 }, { 27, -1 } };

	for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
		press(view, moves[i][0]);
		assert_int_equal(view->chosen, moves[i][1]);
	}
}

static void a_function_that_spins_at_a_barrier_is_marked(G_GNUC_UNUSED void **state)
{
	struct diagnosis *team = team_of(2, 1);

	g_array_index(team->functions, struct function_summary, 0).waiting = 70;
	g_autoptr(view_t) view = view_of(team);
	g_autofree char *screen = screen_of(view, 24, 80);

	assert_shows(screen, " spinning b");
}

static void the_chosen_thread_stays_on_screen_as_the_order_changes(G_GNUC_UNUSED void **state)
{
	g_autoptr(view_t) view = view_of(team_of(256, 201));

	press(view, '\t');
	show(view, team_of(256, 3));
	g_autofree char *screen = screen_of(view, 24, 80);

	assert_shows(screen, "5201<solver");
	assert_shows(screen, "Hottest functions of 5201 solver");
	assert_shows(screen, " of 256");
}

static void one_slow_step_in_a_thousand_shows(G_GNUC_UNUSED void **state)
{
	g_autoptr(view_t) view = view_of(team_of(2, 1));

	g_array_index(view->whole->steps.series, struct step_bin, 500).max_ns = NS_PER_S;
	g_autofree char *screen = screen_of(view, 24, 80);

	assert_true(g_regex_match_simple(" 24.0 ms +\\^ +\n +0 ▅+█▅+\n", screen, 0, 0));
}

static void odd_names_stay_text_within_their_column(G_GNUC_UNUSED void **state)
{
	struct diagnosis *made = team_of(2, 1);

	g_array_index(made->threads, struct thread_summary, 0).place.name = "a\n\033[2J\xff";
	g_array_index(made->threads, struct thread_summary, 1).place.name = "計算計算計算計算計算";
	g_autoptr(view_t) view = view_of(made);

	press(view, '\t');
	g_autofree char *screen = screen_of(view, 24, 80);

	assert_shows(screen, "5000 a\ufffd\ufffd[2J\ufffd         CPU 0");
	assert_shows(screen, "計算計算計算計… CPU 1");
}

static void a_spool_keeps_its_last_megabyte_and_knows_its_last_line(G_GNUC_UNUSED void **state)
{
	auto_close int spool = spool_create(NULL), copy = spool_create(NULL);
	g_autofree char *filler = g_strnfill(8 * MIB, 'x');
	struct stat status;

	assert_null(spool_last_line(spool));
	dprintf(spool, "%s\n10%%\r\033[1m20%%\033[0m done\r\n\n", filler);
	spool_trim(spool);
	g_autofree char *line = spool_last_line(spool);

	assert_string_equal(line, "20% done");
	fstat(spool, &status);
	assert_in_range(status.st_blocks * 512, MIB, 4 * MIB);
	spool_replay(spool, copy);
	assert_in_range(lseek(copy, 0, SEEK_END), MIB, MIB + 100);
}

static void a_key_shows_all_findings_and_caveats_and_goes_back(G_GNUC_UNUSED void **state)
{
	struct diagnosis *made = team_of(4, 1);
	struct finding finding = { .text = made->verdict,
				   .suggestion.action = "Move it.",
				   .details = diagnosis_array(made, sizeof(char *)) };
	struct caveat caveat = { .kind = "lost-samples", .text = "A full ring lost 7." };

	g_array_append_val(made->findings, finding);
	finding.text = "Serial sections take a third of the time.";
	finding.suggestion.action = "Share them out.";
	g_array_append_val(made->findings, finding);
	g_array_append_val(made->caveats, caveat);
	g_autoptr(view_t) view = view_of(made);
	g_autofree char *overview = screen_of(view, 24, 80);

	assert_shows(overview, "Try: Move it.");
	assert_shows(overview, "Also: Serial sections");
	assert_shows(overview, "Caveats: lost-samples");
	press(view, 'f');
	g_autofree char *page = screen_of(view, 24, 80);

	assert_shows(page, "Try: Share them out.");
	assert_shows(page, "A full ring lost 7.");
	press(view, 'f');
	g_autofree char *again = screen_of(view, 24, 80);

	assert_string_equal(again, overview);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_key_shows_all_findings_and_caveats_and_goes_back),
		cmocka_unit_test(all_of_256_cores_fit_a_small_screen_with_the_rest),
		cmocka_unit_test(a_few_cores_get_bars_and_figures_even_when_idle),
		cmocka_unit_test(bands_fill_a_screen_of_any_size_without_overlap),
		cmocka_unit_test(keys_start_at_the_straggler_and_stop_at_the_ends),
		cmocka_unit_test(a_function_that_spins_at_a_barrier_is_marked),
		cmocka_unit_test(the_chosen_thread_stays_on_screen_as_the_order_changes),
		cmocka_unit_test(one_slow_step_in_a_thousand_shows),
		cmocka_unit_test(odd_names_stay_text_within_their_column),
		cmocka_unit_test(a_spool_keeps_its_last_megabyte_and_knows_its_last_line),
	};
	FILE *nowhere = fopen("/dev/null", "r+");

	setlocale(LC_CTYPE, "C.UTF-8");
	newterm("xterm", nowhere, nowhere);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
