/* Picks the command, and is the one place that prints its error. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/outfile.h"
#include "cli/commands.h"
#include "cli/parse.h"

/* The fewest that tell the commands apart. */
#define TELLING_LETTERS 3

struct command {
	const char *name;
	enum command_bit bit;
	int (*run)(struct options *options, GError **error);
	const char *usage;
	const char *summary;
};

/* The first is the default. */
static const struct command commands[] = {
	{ "record", FOR_RECORD, run_record, "[record] [OPTIONS] [-- COMMAND...]",
	  "sample, then print the report" },
	{ "report", FOR_REPORT, run_report, "report FILE.cprof... [OPTIONS]",
	  "the same from recordings; needs no root" },
	{ "diff", FOR_DIFF, run_diff, "diff A.cprof B.cprof [OPTIONS]",
	  "what changed, by function and by step time" },
	{ "top", FOR_TOP, run_top, "top [TARGET]", "a live view in the terminal" },
	{ "serve", FOR_SERVE, run_serve, "serve [FILE.cprof... | TARGET]",
	  "the report and metrics over HTTP" },
	{ "schedule", FOR_SCHEDULE, run_schedule, "schedule FILE.cprof... [OPTIONS]",
	  "check a pipeline's order, or predict another" },
	{ "check", FOR_CHECK, run_check, "check", "what this machine allows, and how to mend it" },
};

static const char examples[] =
	"\nExamples:\n"
	"  sudo cprof-bpf -p 4242 -d 10              who holds this job back, and why?\n"
	"  sudo cprof-bpf -o run.cprof -- ./solver   run a command, and keep the recording\n"
	"  sudo cprof-bpf --wall -- ./solver         where does it sleep or wait for a lock?\n"
	"  cprof-bpf report run.cprof --steps slow   what ran in its slow steps?\n"
	"  sudo cprof-bpf -a -d 30 -o all.svg        the whole machine, as a flame graph\n";

static const char targets[] =
	"\nA TARGET is -p PID, -a, --cgroup PATH, or last of all -- COMMAND..., which is run.\n";

static const char keys[] =
	"\nKeys:\n"
	"  arrows, h j k l           select a core or thread; the first press goes to a straggler\n"
	"  Tab                       switch between cores and threads\n"
	"  Esc                       select nothing\n"
	"  f                         show all findings and caveats\n"
	"  Space                     hold the picture\n"
	"  q                         quit, and print the last verdict\n";

static void print_formats(void)
{
	const struct format *format;

	puts("\nFormats, and the endings of their files (a recording's is .cprof):");
	for (size_t i = 0; (format = format_at(i)); i++)
		printf("  %-26s%s\n", format->name, format->ending);
}

/* The shell's completion and the manual page are made from this text, and rely on its layout. */
static void print_help(const struct command *chosen)
{
	if (chosen == commands)
		puts("cprof-bpf finds the core or thread that holds a parallel job back, and says "
		     "why.\n");
	puts("Usage:");
	for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands);
	     command++)
		if (chosen == commands || command == chosen)
			printf("  cprof-bpf %-38s%s\n", command->usage, command->summary);
	if (chosen->bit & (FOR_RECORD | FOR_TOP | FOR_SERVE))
		fputs(targets, stdout);
	options_print_help(stdout, chosen->bit);
	if (chosen->bit == FOR_TOP)
		fputs(keys, stdout);
	if (chosen->bit & (FOR_RECORD | FOR_REPORT))
		print_formats();
	if (chosen == commands)
		fputs(examples, stdout);
}

static const struct command *command_named(const char *name)
{
	for (size_t i = 0; name && i < G_N_ELEMENTS(commands); i++)
		if (g_str_equal(name, commands[i].name))
			return &commands[i];
	return NULL;
}

/* A word that names a file or a program is no slip: run_record() says what it lacks. */
static bool check_spelling(const char *word, GError **error)
{
	if (!word || strpbrk(word, "./"))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		if (g_ascii_strncasecmp(word, commands[i].name, TELLING_LETTERS) != 0)
			continue;
		g_autofree char *program = g_find_program_in_path(word);

		return program || fail_usage(error, "%s is no command; did you mean %s?", word,
					     commands[i].name);
	}
	return true;
}

/* `help top` is `top --help`. */
static void turn_help_into_option(int argc, char **argv)
{
	if (argc < 2 || !g_str_equal(argv[1], "help"))
		return;
	int last = command_named(argv[2]) ? 2 : 1;

	argv[1] = argv[last];
	argv[last] = "--help";
}

/* Or a file of ours would take a closed stream's number, and get its text. */
static void occupy_closed_streams(void)
{
	int fd;

	while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	close_fd(&fd);
}

int main(int argc, char **argv)
{
	turn_help_into_option(argc, argv);
	const struct command *named = command_named(argv[argc > 0]);
	const struct command *command = named ? named : commands;
	g_autoptr(GError) error = NULL;
	struct options options;
	int status = EXIT_SUCCESS;

	occupy_closed_streams();
	if (!named && !check_spelling(argv[argc > 0], &error)) {
		tell("%s", error->message);
		return EXIT_USAGE;
	}
	if (!options_parse(&options, command->bit, argc - !!named, argv + !!named, &error))
		status = EXIT_USAGE;
	else if (options.help)
		print_help(command);
	else if (options.version)
		puts("cprof-bpf " CPROF_VERSION);
	else
		status = command->run(&options, &error);
	options_clear(&options);
	if (!error && !status && !stream_finish(stdout, "to standard output", &error))
		status = EXIT_FAILURE;
	if (!error)
		return status;
	tell("%s", error->message);
	return g_error_matches(error, CPROF_ERROR, CPROF_ERROR_USAGE) ? EXIT_USAGE : status;
}
