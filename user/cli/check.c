/* Says what this machine allows, by trying it. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/commands.h"
#include "engine/source_table.h"
#include "output/table.h"
#include "sources/capture.h"
#include "sources/kernel.h"

static const struct requirement for_any_source[] = {
	{ .what = "we may open enough files", .check = kernel_check_files, .needed = true },
	{ .what = "we may start threads", .check = kernel_check_threads, .needed = true },
	{ .what = "/proc is mounted", .check = kernel_check_proc, .needed = true },
	{ .what = "/proc has the PIDs that we see",
	  .check = kernel_check_proc_pids,
	  .needed = true },
	{ 0 },
};

static bool show(const char *what, bool needed, GError *error)
{
	printf("%-8s %s\n", !error ? "ok" : needed ? "MISSING" : "limited", what);
	if (!error)
		return true;
	print_paragraph(stdout, "         ", error->message);
	g_error_free(error);
	return !needed;
}

static bool show_all(const struct requirement *requirements)
{
	bool met = true;

	for (const struct requirement *row = requirements; row->what; row++) {
		GError *lack = NULL;

		row->check(&lack);
		met &= show(row->what, row->needed, lack);
	}
	return met;
}

/* On ourselves, so that it touches no one else. */
static GError *try_capture(const struct options *options, const struct event_source *source)
{
	struct target *target = target_create(false);
	struct capture_options trial = { .source = source->name,
					 .target = target,
					 .frequency_hz = options->session.frequency_hz,
					 .shuffle = true,
					 .window_ns = options->session.window_ns,
					 .stop_fd = -1,
					 .stack_limit_bytes = options->session.stack_limit_bytes,
					 .probes = kernel_check_uprobes(NULL),
					 .verbose = options->session.verbose };
	GError *error = NULL;
	struct capture *capture = target_add_pid(target, getpid(), &error)
					  ? capture_create(source_table, &trial, &error)
					  : NULL;

	g_clear_pointer(&capture, capture_destroy);
	target_destroy(target);
	return error;
}

static bool show_source(const struct options *options, const struct event_source *source,
			bool may_try)
{
	printf("\n--source %s: %s\n", source->name, source->gives);
	bool ready =
		show_all(source->requirements) && may_try &&
		show(source->sees_kernel ? "the programs load, and timers start on every CPU"
					 : "timers start, and their rings fit in locked memory",
		     true, try_capture(options, source));

	if (ready && source->sees_kernel && !kernel_has_multi_uprobes())
		puts("limited  probes attach one by one, so bursts are rarer; Linux 6.10 does it "
		     "at once");
	return ready;
}

int run_check(struct options *options, GError **error)
{
	g_autoptr(GArray) cpus = kernel_online_cpus();
	struct utsname machine;
	const struct event_source *best = NULL;

	if (options->files->len) {
		fail_usage(error, "check takes no %s; run it alone",
			   (char *)options->files->pdata[0]);
		return EXIT_USAGE;
	}
	uname(&machine);
	printf("Linux %s on %s, %u CPUs online\n", machine.release, machine.machine, cpus->len);
	bool may_try = show_all(for_any_source);

	for (const struct event_source *const *source = source_table; *source; source++)
		if (show_source(options, *source, may_try) && !best)
			best = *source;
	puts(!best ? "\nNot ready to profile. `cprof-bpf report` works all the same."
	     : best->sees_kernel
		     ? "\nReady to profile."
		     : "\nReady to profile your own processes, with perf events alone.");
	return best ? EXIT_SUCCESS : EXIT_FAILURE;
}
