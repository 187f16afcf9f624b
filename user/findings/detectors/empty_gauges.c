/* Gauges whose being empty makes steps longer. */
#include "findings/detector.h"
#include "findings/wording.h"

static void add_gauge(struct detections *detections, const struct gauge *gauge)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	bool windowed = diagnosis->steps.source == SOURCE_WINDOW;
	struct finding *finding = finding_add(detections, FINDING_INPUT,
					      windowed ? EVIDENCE_SAMPLES : EVIDENCE_STEPS);
	const char *name =
		*gauge->label ? diagnosis_format(diagnosis, "%s (%s)", gauge->name, gauge->label)
			      : gauge->name;
	const char *fact = diagnosis_format(
		diagnosis,
		"When %s is empty, mostly in %s, %s takes %s instead of %s, which cost %s.", name,
		thread_in_words(diagnosis, &gauge->worker),
		windowed ? "the next reading" : "a step", DURATION(gauge->empty_ns),
		DURATION(gauge->filled_ns), DURATION(gauge->lost_ns));

	if (gauge->worker.tid)
		finding->place = gauge->worker;
	finding->subject = diagnosis_format(diagnosis, "gauge %s%s%s", gauge->name,
					    *gauge->label ? " of " : "", gauge->label);
	finding->saving = gauge->saving;
	finding->text = diagnosis_format(
		diagnosis,
		"Input holds the job back: it loses %s, %s of the time, when %s is empty.",
		DURATION(gauge->lost_ns), PERCENT(gauge->saving), name);
	finding_advise(detections, finding, "input-bound", fact,
		       "Prefetch further ahead, or run more feeders side by side.");
}

/* Gauges that one thread finds empty measure one input, so the costliest stands for them all. */
void detect_empty_gauges(struct detections *detections)
{
	g_autoptr(GHashTable) readers = g_hash_table_new(g_int64_hash, g_int64_equal);

	array_each(struct gauge, gauge, detections->diagnosis->gauges)
		if (gauge->starves && g_hash_table_add(readers, &gauge->worker.tid))
			add_gauge(detections, gauge);
}
