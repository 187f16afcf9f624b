#include "cli/parse.h"

#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "cli/option_table.h"
#include "compare/comparison.h"
#include "probes/wanted.h"
#include "sources/events.h"

#define DEFAULT_FREQUENCY_HZ 99
#define DEFAULT_WINDOW_NS (100 * NS_PER_MS)
#define DEFAULT_STACK_BYTES (512 * KIB)
#define DEFAULT_MAX_JOBS 8

/* getopt_long() gives back an option that has no letter as this plus its row. */
#define FIRST_LONG_CODE 256
#define NOT_AN_OPTION 1

#define HELP_COLUMN 28

static void set_defaults(struct options *options)
{
	*options = (struct options){
		.session = {
		.pids = array_of(uint32_t),
		.frequency_hz = DEFAULT_FREQUENCY_HZ,
		.seed = g_random_int(),
		.step = "auto",
		.step_is_auto = true,
		.window_ns = DEFAULT_WINDOW_NS,
		.probes = true,
		.wanted = g_ptr_array_new_with_free_func((GDestroyNotify)wanted_destroy),
		.stack_limit_bytes = DEFAULT_STACK_BYTES,
},
		.files = g_ptr_array_new_null_terminated(1, NULL, true),
		.outputs = g_ptr_array_new(),
		.format = format_named("text", NULL),
		.noise_floor = DEFAULT_NOISE_FLOOR,
		.analysis.threads = (int)MIN(g_get_num_processors(), DEFAULT_MAX_JOBS),
	};
}

void options_clear(struct options *options)
{
	g_array_unref(options->session.pids);
	g_ptr_array_unref(options->session.wanted);
	g_ptr_array_unref(options->files);
	g_ptr_array_unref(options->outputs);
	selection_clear(&options->analysis.selection);
}

static int code_of(const struct option_row *row)
{
	return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - option_rows);
}

static bool fail_misplaced(const struct option_row *row, enum command_bit command, GError **error)
{
	bool shapes_recording =
		(row->commands & (FOR_RECORD | FOR_REPORT | FOR_CHECK)) == FOR_RECORD &&
		row->commands & FOR_SERVE;

	if (command & (FOR_REPORT | FOR_DIFF) && g_str_equal(row->name, "step"))
		return fail_usage(error, "--step is chosen when recording; did you mean --steps?");
	if (command & (FOR_REPORT | FOR_DIFF | FOR_SCHEDULE) && shapes_recording)
		return fail_usage(error, "--%s is chosen when recording; record again with it",
				  row->name);
	return fail_usage(error, "--%s is no option of this command; see its --help", row->name);
}

/* The row whose long name is `text`, up to an equals sign; or NULL. */
static const struct option_row *row_named(const char *text)
{
	g_autofree char *name = g_strndup(text, strcspn(text, "="));

	for (const struct option_row *row = option_rows; row->name; row++)
		if (g_str_equal(row->name, name))
			return row;
	return NULL;
}

/* Within a run of letters, `word` is still the one before. */
static bool fail_unknown(const char *word, GError **error)
{
	bool is_long = g_str_has_prefix(word, "--");

	if (optopt == '=')
		return fail_usage(error, "the option before = takes no value; leave that out");
	if (is_long && optopt && strchr(word, '=') && row_named(word + 2) &&
	    !row_named(word + 2)->value)
		return fail_usage(error, "--%s takes no value; leave that out",
				  row_named(word + 2)->name);
	if (optopt && optopt < FIRST_LONG_CODE && !is_long)
		return fail_usage(error, "there is no option -%c; see cprof-bpf --help", optopt);
	return fail_usage(error, "there is no option %s; see cprof-bpf --help", word);
}

/* To getopt, all that follows a letter is its value: in -o=x.svg, and in -output=x.svg too. */
static bool take_value(struct options *options, const struct option_row *row, const char *word,
		       GError **error)
{
	bool follows_letter = optarg != word && word[1] != '-';
	const struct option_row *meant = follows_letter ? row_named(word + 1) : NULL;

	if (meant)
		return fail_usage(error, "%s has one dash; write --%s", word, meant->name);
	return row->take(options, optarg + (follows_letter && *optarg == '='), error);
}

static bool take_option(struct options *options, enum command_bit command, int code, char **argv,
			GError **error)
{
	const struct option_row *row = option_rows;

	if (code == NOT_AN_OPTION) {
		g_ptr_array_add(options->files, optarg);
		return true;
	}
	if (code == ':')
		return fail_usage(error, "%s needs a value; see cprof-bpf --help",
				  argv[optind - 1]);
	while (row->name && code_of(row) != code)
		row++;
	if (!row->name)
		return fail_unknown(argv[optind - 1], error);
	if (!(row->commands & command))
		return fail_misplaced(row, command, error);
	if (row->value)
		return take_value(options, row, argv[optind - 1], error);
	if (row->take)
		return row->take(options, NULL, error);
	*(bool *)((char *)options + row->flag_offset) = true;
	return true;
}

static bool check_together(const struct options *options, GError **error)
{
	if ((options->session.pids->len > 0) + options->all + !!options->session.cgroup +
		    !!options->session.command >
	    1)
		return fail_usage(error,
				  "there is more than one target; give one of -p, -a, --cgroup "
				  "and -- COMMAND");
	if (g_str_equal(options->format->content_type, BINARY_CONTENT_TYPE) &&
	    isatty(STDOUT_FILENO))
		return fail_usage(error, "%s is binary, and this is a terminal; use -o FILE%s",
				  options->format->name, options->format->ending);
	if (options->keep && !options->session.every_ns)
		return fail_usage(error,
				  "--keep counts periods, and there are none; add --every TIME");
	if (options->session.every_ns && options->recording && !strstr(options->recording, "%t"))
		return fail_usage(error, "each period would replace %s; put %%t in its name",
				  options->recording);
	if (options->session.event &&
	    (options->session.wall || options->analysis.selection.critical ||
	     options->session.wanted->len))
		return fail_usage(error,
				  "-e samples %s, but --wall, --critical, --step and --wait are "
				  "about time; drop either",
				  options->session.event->name);
	if (options->eager && options->no_cache)
		return fail_usage(error,
				  "--eager fills the cache that --no-cache bypasses; drop either");
	if (options->session.wanted->len && !options->session.probes)
		return fail_usage(error, "--step %s uses no probes, but --wait is one; drop either",
				  options->session.step);
	return true;
}

bool options_parse(struct options *options, enum command_bit command, int argc, char **argv,
		   GError **error)
{
	g_autoptr(GArray) names = g_array_new(true, true, sizeof(struct option));
	g_autoptr(GString) letters = g_string_new("-:");
	int code;

	set_defaults(options);
	for (const struct option_row *row = option_rows; row->name; row++) {
		struct option name = { row->name, row->value ? required_argument : no_argument,
				       NULL, code_of(row) };

		g_array_append_val(names, name);
		if (row->letter)
			g_string_append_printf(letters, "%c%s", row->letter, row->value ? ":" : "");
	}
	optind = 0;
	while ((code = getopt_long(argc, argv, letters->str, (void *)names->data, NULL)) != -1)
		if (!take_option(options, command, code, argv, error))
			return false;
	if (command & (FOR_RECORD | FOR_SERVE | FOR_TOP) && optind == argc &&
	    g_str_equal(argv[argc - 1], "--"))
		return fail_usage(error, "nothing follows --; put the command to run after it");
	if (command & (FOR_RECORD | FOR_SERVE | FOR_TOP) && optind < argc)
		options->session.command = argv + optind;
	while (!options->session.command && optind < argc)
		g_ptr_array_add(options->files, argv[optind++]);
	return check_together(options, error);
}

void options_print_help(FILE *out, enum command_bit command)
{
	const char *section = NULL;

	for (const struct option_row *row = option_rows; row->name; row++) {
		section = row->section ? row->section : section;
		if (!(row->commands & command))
			continue;
		if (section)
			fprintf(out, "\n%s:\n", section);
		section = NULL;
		int width = row->letter ? fprintf(out, "  -%c, --%s", row->letter, row->name)
					: fprintf(out, "      --%s", row->name);

		width += row->value ? fprintf(out, " %s", row->value) : 0;
		fprintf(out, "%*s%s\n", MAX(HELP_COLUMN - width, 1), "", row->help);
	}
}
