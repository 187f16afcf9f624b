#include "findings/findings.h"

#include "findings/detector.h"
#include "findings/ranking.h"

/* The order matters only among equal savings, and to one that asks what those before it found. */
static const struct detector detectors[] = {
	{ .detect = detect_stragglers },
	{ .detect = detect_late_work },
	{ .detect = detect_slowest_stage },
	{ .detect = detect_starved_inputs, .explains = 1 << CAUSE_BLOCKED },
	{ .detect = detect_empty_gauges, .explains = 1 << CAUSE_BLOCKED },
	{ .detect = detect_oversubscription,
	  .explains = 1 << CAUSE_PREEMPTED | 1 << CAUSE_THROTTLED },
	{ .detect = detect_locks },
	{ .detect = detect_gil },
	{ .detect = detect_collector },
	{ .detect = detect_bubble },
	{ .detect = detect_serial_sections },
	{ .detect = detect_communication },
	/* These three take up what the others leave, so a new one goes above them. */
	{ .detect = detect_blocked_job },
	{ .detect = detect_uneven_steps },
	{ .detect = detect_unexplained },
};

void list_findings(struct analysis *analysis)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	struct detections detections = { .analysis = analysis,
					 .diagnosis = analysis->diagnosis,
					 .all = all };

	for (size_t i = 0; i < G_N_ELEMENTS(detectors); i++) {
		detections.detector = &detectors[i];
		detectors[i].detect(&detections);
	}
	rank_findings(&detections);
}
