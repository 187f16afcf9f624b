/*
 * A detector looks for one kind of reason that a job is slow. It reads the analysis, and adds a
 * finding for each reason. It need not mind the others: ranking.c merges and orders them all.
 *
 * A new one is a file in detectors/, a line at the end of this file, and a row in findings.c.
 */
#pragma once

#include "summary/analysis.h"

/* A smaller saving is never the first finding. */
#define MIN_LEADING_SAVING 0.05

struct detections;

struct detector {
	void (*detect)(struct detections *detections);

	/*
	 * A set of 1 << enum cause. A finding of this detector tells why a straggler has one of
	 * these causes, and takes that straggler's place among the findings.
	 */
	unsigned explains;
};

struct detection {
	struct finding finding;
	struct straggler straggler; /* with FINDING_STRAGGLER */
	const struct input *input;  /* with FINDING_INPUT, if a pipe or a socket is what starves */
	const struct detector *detector;
	enum {
		DETECTION_STANDS,
		DETECTION_REPEATS,   /* another detector has the same, from better evidence */
		DETECTION_EXPLAINED, /* see struct detector */
	} fate;
};

struct detections {
	struct analysis *analysis;
	struct diagnosis *diagnosis;
	const struct detector *detector; /* whose turn it is */
	GPtrArray *all;			 /* of struct detection, from the detectors so far */
};

/*
 * Adds a finding about the whole job, with no cause, place or functions. The caller gives it a
 * saving, a text, advice, and whatever else it knows. Texts must be the diagnosis's own.
 */
struct finding *finding_add(struct detections *detections, enum finding_kind kind,
			    enum evidence evidence);

static inline struct detection *detection_of(struct finding *finding)
{
	return (struct detection *)finding;
}

/* `fact` is the sentence that leads up to the action. With a `rule` it is a suggestion too. */
void finding_advise(struct detections *detections, struct finding *finding, const char *rule,
		    const char *fact, const char *action);

/*
 * The way to add a finding of the kind FINDING_STRAGGLER: it gets its words, and its entry in
 * `stragglers`. Without steps, `site` is NULL and `steps` 0. Its arrays must not be NULL.
 */
struct finding *finding_add_straggler(struct detections *detections,
				      const struct straggler *straggler, enum evidence evidence);

void detect_stragglers(struct detections *detections);
void detect_late_work(struct detections *detections);
void detect_slowest_stage(struct detections *detections);
void detect_uneven_steps(struct detections *detections);
void detect_blocked_job(struct detections *detections);
void detect_starved_inputs(struct detections *detections);
void detect_empty_gauges(struct detections *detections);
void detect_oversubscription(struct detections *detections);
void detect_locks(struct detections *detections);
void detect_gil(struct detections *detections);
void detect_collector(struct detections *detections);
void detect_bubble(struct detections *detections);
void detect_serial_sections(struct detections *detections);
void detect_communication(struct detections *detections);
void detect_unexplained(struct detections *detections);
