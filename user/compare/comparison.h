/* What changed between two runs, as plain data. docs/formats.md explains the fields. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/flame.h"

/*
 * Two runs of one program differ by more than the noise within either shows, since memory layout,
 * clock speed and neighbours stay the same throughout a run. This share is put down to that.
 */
#define DEFAULT_NOISE_FLOOR 0.10

/* What the CPU times are divided by, to make them comparable. */
enum basis {
	BASIS_STEP,
	BASIS_RUN, /* both hold a command from its start to its end */
	BASIS_SECOND,
	BASIS_COUNT,
};

enum fate {
	FATE_CAME,
	FATE_WENT,
	FATE_STAYED,
	FATE_COUNT,
};

extern const char *const basis_names[BASIS_COUNT];
extern const char *const basis_phrases[BASIS_COUNT]; /* to follow a time: "a step" */
extern const char *const change_names[CHANGE_COUNT];
extern const char *const fate_names[FATE_COUNT];

struct measure {
	double ns[SIDES];
	enum change change;
};

static inline double measure_growth_ns(const struct measure *measure)
{
	return measure->ns[AFTER] - measure->ns[BEFORE];
}

enum step_measure {
	STEP_MEAN,
	STEP_MEDIAN,
	STEP_P90,
	STEP_SPREAD, /* from the 10th percentile to the 90th */
	STEP_MEASURE_COUNT,
};

extern const char *const step_measure_names[STEP_MEASURE_COUNT];

struct function_change {
	struct frame frame;
	const char *callee; /* NULL, or the helper in which it spent this time */
	struct measure self;
	int64_t samples[SIDES];
	const char *caller; /* NULL, or the only one of its callers under which it changed */
};

struct finding_change {
	enum fate fate;
	const char *cause, *place;
	const char *text; /* of the later run, if it has the finding */
	double saving[SIDES];
	bool of_machine; /* it is about what else the machine did */
};

/* The caller owns both, and keeps them for as long as the comparison. */
struct compared_run {
	struct job *job;
	const struct diagnosis *diagnosis;
};

struct comparison {
	struct compared_run runs[SIDES];
	double floor;
	enum basis basis;
	bool changed;
	const char *verdict;
	const char *caveat; /* the first of the comparison's own, or NULL */
	GArray *caveats;    /* of struct caveat: its own, and then the runs' */

	int64_t steps[SIDES]; /* these two only with BASIS_STEP */
	struct measure step_times[STEP_MEASURE_COUNT];

	struct measure work; /* all the CPU time that was compared */
	int64_t functions_compared;
	GArray *functions; /* of struct function_change, largest first; only those that changed */
	GArray *findings;  /* of struct finding_change, by fate */
	GArray *marginal_findings; /* likewise, but they can come and go by chance */
	struct flame *flame;

	GStringChunk *texts;
};

void comparison_destroy(struct comparison *comparison);
typedef struct comparison comparison_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison_t, comparison_destroy)

/* Formats a text that lives as long as the comparison. */
const char *comparison_text(struct comparison *comparison, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
