#include "serve/routes.h"

#include <string.h>
#include <unistd.h>

#define REPORT "/report"

/* The default is that of Go's servers. A request holds one of few connections while it waits. */
#define DEFAULT_SECONDS 30
#define MAX_SECONDS 300

static bool answer_report(const struct route *route, const struct service *service,
			  const struct query *query, FILE *out, GError **error)
{
	return source_write(service->source, route->format, &query->selection, query->roots, out,
			    error);
}

static bool answer_pprof(G_GNUC_UNUSED const struct route *route, const struct service *service,
			 const struct query *query, FILE *out, GError **error)
{
	struct selection selection = query->selection;
	int64_t window_ns = source_window_ns(service->source), seconds = DEFAULT_SECONDS;

	if (query->seconds &&
	    !g_ascii_string_to_signed(query->seconds, 10, 1, MAX_SECONDS, &seconds, NULL))
		return fail_usage(error, "there is no seconds=%s; give a whole number from 1 to %d",
				  query->seconds, MAX_SECONDS);
	if (window_ns) {
		if (query->seconds && seconds * NS_PER_S > window_ns)
			return fail_usage(error,
					  "that is more than is kept; ask for fewer seconds, "
					  "or serve with a longer --window");
		selection.from_ns = now_ns();
		selection.until_ns = selection.from_ns + MIN(seconds * NS_PER_S, window_ns);
		if (!source_wait_until(service->source, selection.until_ns, error))
			return false;
	}
	return source_write(service->source, format_named("pprof", NULL), &selection, query->roots,
			    out, error);
}

static void measure_process(struct running_totals *totals)
{
	g_autofree char *sizes = NULL;

	totals->process_cpu_ns = own_cpu_ns();
	if (g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL) && strchr(sizes, ' '))
		totals->resident_bytes =
			g_ascii_strtoll(strchr(sizes, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static bool answer_metrics(G_GNUC_UNUSED const struct route *route, const struct service *service,
			   const struct query *query, FILE *out, GError **error)
{
	g_autoptr(shared_diagnosis_t) shared =
		source_diagnose(service->source, &query->selection, error);

	if (!shared)
		return false;
	const struct diagnosis *diagnosis = shared_diagnosis_get(shared);
	struct running_totals totals = { .kept = diagnosis->samples.kept,
					 .lost = diagnosis->samples.lost,
					 .whole = diagnosis->samples.complete,
					 .own_cpu_ns = diagnosis->run.own_cpu_ns,
					 .diagnoses = source_diagnoses(service->source) };

	if (service->count)
		service->count(service->context, &totals);
	measure_process(&totals);
	write_metrics(out, diagnosis, &totals);
	return true;
}

/* Besides these, each format has one. */
static const struct route routes[] = {
	{ "/metrics", METRICS_CONTENT_TYPE, .answer = answer_metrics },
	{ "/debug/pprof/profile", BINARY_CONTENT_TYPE, answer_pprof, .takes_seconds = true },
};

static bool route_to(const struct format *format, const char *path, struct route *route)
{
	*route = (struct route){ path, format->content_type, answer_report, .format = format };
	return true;
}

bool route_find(const char *path, struct route *route, GError **error)
{
	g_autoptr(GString) paths = g_string_new("/");
	const struct format *format = format_named("html", NULL);

	if (g_str_equal(path, "/"))
		return route_to(format ? format : format_named("text", NULL), path, route);
	for (size_t i = 0; (format = format_at(i)); i++) {
		if (g_str_has_prefix(path, REPORT) &&
		    g_str_equal(path + strlen(REPORT), format->ending))
			return route_to(format, path, route);
		g_string_append_printf(paths, " " REPORT "%s", format->ending);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
		*route = routes[i];
		if (g_str_equal(path, route->path))
			return true;
		g_string_append_printf(paths, " %s", route->path);
	}
	return fail(error, "there is no such page; choose from %s", paths->str);
}
