/* Says what this machine allows, by trying it. */
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/commands.h"
#include "output/table.h"
#include "sources/bpf/capture.h"
#include "sources/kernel.h"

struct check {
	const char *what;
	bool (*run)(GError **error);
	bool needed;
};

static const struct check checks[] = {
	{ "the kernel is safe to read stacks on", kernel_check_safe, true },
	{ "the kernel describes its types (BTF)", kernel_check_btf, true },
	{ "we may load BPF programs", kernel_check_privilege, true },
	{ "lockdown lets BPF read memory", kernel_check_lockdown, true },
	{ "we may open enough files", kernel_check_files, true },
	{ "we may start threads", kernel_check_threads, true },
	{ "/proc is mounted", kernel_check_proc, true },
	{ "/proc has the PIDs that we see", kernel_check_proc_pids, true },
	{ "kernel frames can be named", kernel_check_symbols, false },
	{ "barriers can be probed (uprobes)", kernel_check_uprobes, false },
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

/* On ourselves, so that it touches no one else. */
static GError *try_capture(const struct options *options)
{
	struct target *target = target_create(false);
	struct capture_options trial = { target,
					 options->session.frequency_hz,
					 .shuffle = true,
					 .window_ns = options->session.window_ns,
					 .stop_fd = -1,
					 .stack_limit_bytes = options->session.stack_limit_bytes,
					 .probes = kernel_check_uprobes(NULL),
					 .verbose = options->session.verbose };
	GError *error = NULL;
	struct capture *capture =
		target_add_pid(target, getpid(), &error) ? capture_create(&trial, &error) : NULL;

	g_clear_pointer(&capture, capture_destroy);
	target_destroy(target);
	return error;
}

int run_check(struct options *options, GError **error)
{
	g_autoptr(GArray) cpus = kernel_online_cpus();
	struct utsname machine;
	bool ready = true;

	if (options->files->len) {
		fail_usage(error, "check takes no %s; run it alone",
			   (char *)options->files->pdata[0]);
		return EXIT_USAGE;
	}
	uname(&machine);
	printf("Linux %s on %s, %u CPUs online\n", machine.release, machine.machine, cpus->len);
	for (const struct check *check = checks; check < checks + G_N_ELEMENTS(checks); check++) {
		GError *lack = NULL;

		check->run(&lack);
		ready &= show(check->what, check->needed, lack);
	}
	ready = ready && show("the programs load, and timers start on every CPU", true,
			      try_capture(options));
	if (ready && !kernel_has_multi_uprobes())
		puts("limited  probes attach one by one, so bursts are rarer; Linux 6.10 does it "
		     "at once");
	puts(ready ? "Ready to profile."
		   : "Not ready to profile. `cprof-bpf report` works all the same.");
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
