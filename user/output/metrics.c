#include "output/metrics.h"

#include "base/text.h"

/* These bound the number of series, which docs/serve.md states. */
#define MAX_CPUS 256
#define MAX_STRAGGLERS 8
#define MAX_FINDINGS 8
#define MAX_GAUGES 16
#define MAX_LABEL_BYTES 128

/* Names and values in turn. */
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct metric {
	FILE *out;
	const char *name;
};

static double seconds(int64_t ns)
{
	return (double)ns / NS_PER_S;
}

static struct short_text digits(int64_t number)
{
	struct short_text text;

	g_snprintf(text.s, sizeof(text.s), "%" PRId64, number);
	return text;
}

static struct metric begin(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		g_str_has_suffix(name, "_total") ? "counter" : "gauge");
	return (struct metric){ out, name };
}

static void put(struct metric metric, const char *const *labels, double value)
{
	fputs(metric.name, metric.out);
	for (const char *const *label = labels; label && *label; label += 2) {
		g_autofree char *clean = text_clean(label[1] ? label[1] : "", MAX_LABEL_BYTES);
		g_autoptr(GString) text = g_string_new(clean);

		g_string_replace(text, "\\", "\\\\", 0);
		g_string_replace(text, "\"", "\\\"", 0);
		fprintf(metric.out, "%c%s=\"%s\"", label == labels ? '{' : ',', *label, text->str);
	}
	fprintf(metric.out, "%s %.15g\n", labels ? "}" : "", value);
}

static void put_one(FILE *out, const char *name, const char *help, double value)
{
	put(begin(out, name, help), NULL, value);
}

static void write_steps(FILE *out, const struct step_summary *steps)
{
	put(begin(out, "cprof_steps", "Steps in the window."),
	    LABELS("source", step_source_names[steps->source]), (double)steps->count);
	if (!steps->count)
		return;
	struct metric time = begin(out, "cprof_step_seconds", "How long a step takes.");

	put(time, LABELS("stat", "median"), seconds(steps->median_ns));
	put(time, LABELS("stat", "p90"), seconds(steps->p90_ns));
	put(time, LABELS("stat", "p99"), seconds(steps->p99_ns));
	put(time, LABELS("stat", "max"), seconds(steps->max_ns));
	put_one(out, "cprof_waiting_ratio", "The share of the workers' time that they wait.",
		steps->waiting);
}

static int latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct cpu_summary *)b)->late_ns,
		       ((const struct cpu_summary *)a)->late_ns);
}

static void write_cpus(FILE *out, GArray *all)
{
	struct metric late =
		begin(out, "cprof_cpu_late_seconds", "How late a CPU's worker is in a mean step.");
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GArray) cpus = g_array_copy(all);

	/* Two recordings can be of one host, and a series must not come twice. */
	g_array_sort(cpus, latest_first);
	array_each(struct cpu_summary, cpu, cpus)
		if (g_hash_table_size(seen) < MAX_CPUS &&
		    g_hash_table_add(seen, g_strdup_printf("%" PRId64 " %.*s", cpu->cpu,
							   MAX_LABEL_BYTES, cpu->host)))
			put(late, LABELS("host", cpu->host, "cpu", digits(cpu->cpu).s),
			    seconds(MAX(cpu->late_ns, 0)));
}

static void put_lateness(struct metric metric, const char *rank, const struct straggler *who)
{
	put(metric,
	    LABELS("rank", rank, "host", who->place.host, "cpu", digits(who->place.cpu).s, "kind",
		   kind_names[who->kind], "cause", causes[who->cause].name, "thread",
		   who->place.name, "culprit", who->delayed_by),
	    seconds(who->late_ns));
}

static void put_parts(struct metric metric, const char *rank, const struct straggler *who)
{
	for (enum part part = 0; part < PART_COUNT; part++)
		if (part_is_shown(part))
			put(metric,
			    LABELS("rank", rank, "host", who->place.host, "cpu",
				   digits(who->place.cpu).s, "cause", part_table[part].name),
			    seconds(who->parts.ns[part]));
}

static void put_cpu(struct metric metric, const char *rank, const struct straggler *who)
{
	put(metric, LABELS("rank", rank, "host", who->place.host), (double)who->place.cpu);
}

static void put_saving(struct metric metric, const char *rank, const struct straggler *who)
{
	put(metric, LABELS("rank", rank), who->saving);
}

static void write_stragglers(FILE *out, const GArray *stragglers)
{
	static const struct {
		const char *name, *help;
		void (*put)(struct metric metric, const char *rank, const struct straggler *who);
	} rows[] = {
		{ "cprof_straggler_cpu", "A straggler's CPU; rank 1 is the worst.", put_cpu },
		{ "cprof_straggler_late_seconds", "How late a straggler is.", put_lateness },
		{ "cprof_straggler_cause_seconds", "A straggler's lateness by cause.", put_parts },
		{ "cprof_straggler_saving_ratio", "The share of step time that it costs.",
		  put_saving },
	};

	put_one(out, "cprof_stragglers", "Stragglers found.", stragglers->len);
	for (size_t row = 0; stragglers->len && row < G_N_ELEMENTS(rows); row++) {
		struct metric metric = begin(out, rows[row].name, rows[row].help);

		for (guint i = 0; i < MIN(stragglers->len, MAX_STRAGGLERS); i++)
			rows[row].put(metric, digits(i + 1).s,
				      &g_array_index(stragglers, struct straggler, i));
	}
}

static void put_finding(struct metric metric, guint index, const struct finding *finding)
{
	const struct place *place = &finding->place;

	put(metric,
	    LABELS("rank", digits(index + 1).s, "kind", finding_kind_names[finding->kind], "cause",
		   finding->cause == CAUSE_NONE ? NULL : causes[finding->cause].name, "evidence",
		   evidence_names[finding->evidence], "host", place->host, "cpu",
		   place->cpu == NO_VALUE ? NULL : digits(place->cpu).s, "thread", place->name,
		   "mpi_rank", place->rank == NO_VALUE ? NULL : digits(place->rank).s, "function",
		   finding->functions->len ? g_array_index(finding->functions, char *, 0) : NULL),
	    finding->saving);
}

static void write_findings(FILE *out, const GArray *findings)
{
	put_one(out, "cprof_findings", "Reasons found that the job is slower than it need be.",
		findings->len);
	if (!findings->len)
		return;
	struct metric metric = begin(out, "cprof_finding_saving_ratio",
				     "The share of the time that it costs; rank 1 is the verdict.");

	for (guint i = 0; i < MIN(findings->len, MAX_FINDINGS); i++)
		put_finding(metric, i, &g_array_index(findings, struct finding, i));
}

static void write_account(FILE *out, const struct efficiency *efficiency)
{
	if (!efficiency->workers)
		return;
	put_one(out, "cprof_workers", "Threads that do the job's work side by side.",
		(double)efficiency->workers);
	put_one(out, "cprof_useful_ratio", "The share of the workers' time that was useful.",
		efficiency->useful);
	put_one(out, "cprof_load_balance_ratio",
		"The mean worker's useful time over the busiest one's.", efficiency->load_balance);
	struct metric lost =
		begin(out, "cprof_lost_ratio", "The rest of the workers' time, by where it went.");

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		put(lost, LABELS("part", losses[loss].name), efficiency->lost[loss]);
}

static void write_caveats(FILE *out, const GArray *caveats)
{
	if (!caveats->len)
		return;
	struct metric metric =
		begin(out, "cprof_caveat", "1 for each limit to trust in the diagnosis.");

	array_each(struct caveat, caveat, caveats)
		put(metric, LABELS("kind", caveat->kind), 1);
}

/* Names that differ only beyond a label's length would give one series twice. */
static GArray *distinct_gauges(const GArray *all)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GArray *gauges = array_of(struct gauge);

	array_each(struct gauge, gauge, all) {
		g_autofree char *name = text_clean(gauge->name, MAX_LABEL_BYTES);
		g_autofree char *label = text_clean(gauge->label, MAX_LABEL_BYTES);

		if (gauges->len < MAX_GAUGES &&
		    g_hash_table_add(seen, g_strconcat(name, "\n", label, NULL)))
			g_array_append_vals(gauges, gauge, 1);
	}
	return gauges;
}

static void write_gauges(FILE *out, const GArray *all)
{
	g_autoptr(GArray) gauges = distinct_gauges(all);

	if (!gauges->len)
		return;
	struct metric metric = begin(out, "cprof_level", "What the program gave cprof_gauge().");

	array_each(struct gauge, gauge, gauges) {
		put(metric, LABELS("name", gauge->name, "label", gauge->label, "stat", "min"),
		    (double)gauge->levels.min);
		put(metric, LABELS("name", gauge->name, "label", gauge->label, "stat", "mean"),
		    gauge->levels.mean);
		put(metric, LABELS("name", gauge->name, "label", gauge->label, "stat", "max"),
		    (double)gauge->levels.max);
	}
	metric = begin(out, "cprof_level_dry_ratio", "The share of steps in which it was empty.");
	array_each(struct gauge, gauge, gauges)
		put(metric, LABELS("name", gauge->name, "label", gauge->label), gauge->empty);
	metric = begin(out, "cprof_level_saving_ratio",
		       "The share of step time lost while it was empty.");
	array_each(struct gauge, gauge, gauges)
		put(metric, LABELS("name", gauge->name, "label", gauge->label), gauge->saving);
}

static void write_totals(FILE *out, const struct running_totals *totals)
{
	put_one(out, "cprof_samples_total", "Samples kept.", (double)totals->kept);
	put_one(out, "cprof_samples_whole_total", "Samples whose stack reached its root.",
		(double)totals->whole);
	put_one(out, "cprof_samples_lost_total", "Samples lost.", (double)totals->lost);
	put_one(out, "cprof_recorder_cpu_seconds_total", "CPU time of the process that recorded.",
		seconds(totals->own_cpu_ns));
	put_one(out, "cprof_diagnoses_total", "Diagnoses computed, and not shared or cached.",
		(double)totals->diagnoses);
	put_one(out, "process_cpu_seconds_total", "This server's CPU time.",
		seconds(totals->process_cpu_ns));
	put_one(out, "process_resident_memory_bytes", "This server's resident memory.",
		(double)totals->resident_bytes);
}

void write_metrics(FILE *out, const struct diagnosis *diagnosis,
		   const struct running_totals *totals)
{
	put_one(out, "cprof_window_seconds", "The time that the diagnosis covers.",
		seconds(diagnosis->run.duration_ns));
	put_one(out, "cprof_diagnosis_complete", "0 if the deadline cut the diagnosis short.",
		diagnosis->coverage.complete);
	write_findings(out, diagnosis->findings);
	write_account(out, &diagnosis->efficiency);
	write_caveats(out, diagnosis->caveats);
	write_steps(out, &diagnosis->steps);
	write_cpus(out, diagnosis->cpus);
	write_stragglers(out, diagnosis->stragglers);
	write_gauges(out, diagnosis->gauges);
	write_totals(out, totals);
}
