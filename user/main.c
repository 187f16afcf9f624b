/* Picks the command, and is the one place that prints its error. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/outfile.h"
#include "cli/commands.h"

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
	"  cprof-bpf report run.cprof --steps slow   what ran in its slow steps?\n"
	"  sudo cprof-bpf -a -d 30 -f > all.folded   the whole machine, for a flame graph\n";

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
	options_print_help(stdout, chosen->bit);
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
	const struct command *named = command_named(argv[argc > 0]);
	const struct command *command = named ? named : commands;
	g_autoptr(GError) error = NULL;
	struct options options;
	int status = EXIT_SUCCESS;

	occupy_closed_streams();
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
