/* One run as a flame graph, coloured by the kind of code. */
#include "base/text.h"
#include "output/flame_graph.h"
#include "output/formats.h"

#define TARGET_COLUMNS 100

/* Hues from Okabe and Ito's set for colour-blind readers, light enough to bear dark text. */
static const struct swatch swatches[FRAME_KIND_COUNT] = {
	[FRAME_NATIVE] = { "native", "#f0b040" },   [FRAME_KERNEL] = { "kernel", "#56b4e9" },
	[FRAME_INLINED] = { "inlined", "#f8ee90" }, [FRAME_JIT] = { "JIT", "#cc79a7" },
	[FRAME_PYTHON] = { "Python", "#2fae8a" },   [FRAME_UNNAMED] = { "no name", "#dd7030" },
	[FRAME_THREAD] = { "thread", "#c4c4c4" },   [FRAME_NOTE] = { "not code", "#ececec" },
};

static size_t swatch_of(G_GNUC_UNUSED const struct flame *flame, const struct flame_node *node)
{
	return node->frame.kind;
}

struct subject {
	const struct flame *flame;
	const struct job *job;
};

static void describe(GString *text, const struct flame_node *node, const void *context)
{
	const struct subject *subject = context;
	const char *event = job_run(subject->job, 0)->event;
	int64_t samples = node->total[AFTER];
	int64_t all = flame_node(subject->flame, ROOT_NODE)->total[AFTER];

	g_string_append_printf(text, " (%" PRId64 " sample%s, %s, ", samples,
			       samples == 1 ? "" : "s",
			       percent_text(ratio((double)samples, (double)all)).s);
	if (*event)
		g_string_append_printf(text, "%" PRId64 " %s)",
				       samples_worth(subject->job, samples), event);
	else
		g_string_append_printf(
			text, "%s)", duration_text(flame_total_ns(subject->flame, node, AFTER)).s);
}

void write_svg(FILE *out, const struct report *report)
{
	const struct selection *selection = report->selection;
	const struct run *run = job_run(report->job, 0);
	g_autoptr(flame_t) flame = flame_of_job(report->job, selection, report->roots);
	bool filtered = selection_has_filters(selection);
	g_autofree char *target = text_shorten(run->target, TARGET_COLUMNS);
	g_autofree char *title = g_strdup_printf("%s: %s",
						 *run->event ? run->event
						 : run->wall ? "Time on and off the CPU"
							     : "Time on the CPU",
						 target);
	g_autofree char *rate = rate_text(run->frequency_hz, run->event, run->event_period);
	g_autofree char *subtitle =
		g_strdup_printf("%" PRId64 " samples%s, %s over %s on %s%s. Callers are above what "
				"they call; point at a box for its numbers.",
				flame_node(flame, ROOT_NODE)->total[AFTER],
				filtered ? " that pass the filters" : "", rate,
				duration_text((double)(run->end_ns - run->start_ns)).s, run->host,
				report->job->hosts > 1 ? " and others" : "");
	struct flame_graph graph = {
		.flame = flame,
		.title = title,
		.subtitle = subtitle,
		.if_empty = filtered ? "No samples pass the filters."
				     : "No samples: the target did not run. --wall shows where it "
				       "waits.",
		.caveats = report->diagnosis->caveats,
		.swatches = swatches,
		.swatch_count = G_N_ELEMENTS(swatches),
		.swatch_of = swatch_of,
		.describe = describe,
		.context = &(struct subject){ .flame = flame, .job = report->job },
	};

	draw_flame_graph(out, &graph);
}
