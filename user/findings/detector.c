#include "findings/detector.h"

#include "findings/straggler_advice.h"
#include "findings/straggler_text.h"
#include "model/calltree.h"

static struct detection *add(struct detections *detections, enum finding_kind kind,
			     enum evidence evidence)
{
	struct detection *detection = g_new0(struct detection, 1);

	detection->detector = detections->detector;
	detection->finding = (struct finding){
		.kind = kind,
		.cause = CAUSE_NONE,
		.evidence = evidence,
		.place = NO_PLACE,
		.functions = diagnosis_array(detections->diagnosis, sizeof(char *)),
		.shared_saving = NO_VALUE,
		.details = diagnosis_array(detections->diagnosis, sizeof(char *)),
		.follows = KIND_THREAD,
		.subject = "the job",
	};
	g_ptr_array_add(detections->all, detection);
	return detection;
}

struct finding *finding_add(struct detections *detections, enum finding_kind kind,
			    enum evidence evidence)
{
	return &add(detections, kind, evidence)->finding;
}

void finding_advise(struct detections *detections, struct finding *finding, const char *rule,
		    const char *fact, const char *action)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const char *host = diagnosis->run.hosts > 1 ? finding->place.host : NULL;

	finding->suggestion = (struct suggestion){
		.rule = rule,
		.text = diagnosis_format(diagnosis, "%s%s%s %s", host ?: "", host ? ": " : "", fact,
					 action),
		.evidence = diagnosis_text(diagnosis, fact),
		.action = diagnosis_text(diagnosis, action),
	};
}

/* Thread ids mean nothing in another run. */
static const char *subject_of(struct diagnosis *diagnosis, const struct straggler *straggler)
{
	if (straggler->everywhere)
		return "the job";
	if (straggler->pattern == PATTERN_ROTATING && straggler->functions->len)
		return diagnosis_format(diagnosis, "work in %s",
					g_array_index(straggler->functions, const char *, 0));
	if (straggler->kind == KIND_CPU)
		return diagnosis_format(diagnosis, "CPU %" PRId64, straggler->place.cpu);
	return straggler->site ? diagnosis_format(diagnosis, "%s in %s",
						  diagnosis->steps.iterations &&
								  straggler->among != AMONG_THREADS
							  ? "loop"
							  : "barrier",
						  straggler->site)
			       : diagnosis_format(diagnosis, "thread %s", straggler->place.name);
}

static bool is_in_c_library(const struct calltree *tree, const char *name)
{
	array_each(struct frame, frame, tree->frames)
		if (g_str_equal(frame->name, name) && frame_is_in_c_library(frame))
			return true;
	return false;
}

/* What the C library runs for a blocked thread only waits, and other causes lie in no code. */
static void add_code_to_change(struct job *job, const struct straggler *straggler, GArray *names)
{
	array_each(const char *, name, straggler->functions)
		if (straggler->cause == CAUSE_BLOCKED ? !is_in_c_library(job_calltree(job), *name)
						      : !causes[straggler->cause].of_core)
			g_array_append_val(names, *name);
}

struct finding *finding_add_straggler(struct detections *detections,
				      const struct straggler *straggler, enum evidence evidence)
{
	struct detection *detection = add(detections, FINDING_STRAGGLER, evidence);
	struct finding *finding = &detection->finding;
	struct suggestion advice = straggler_advice(detections->diagnosis, straggler);

	detection->straggler = *straggler;
	detection->straggler.text = finding->text = straggler_text(detections->analysis, straggler);
	finding->cause = straggler->cause;
	if (straggler->everywhere)
		finding->place.host = straggler->place.host;
	else
		finding->place = straggler->place;
	finding->saving = straggler->saving;
	if (causes[straggler->cause].shareable)
		finding->shared_saving = straggler->shared_saving;
	finding->follows = straggler->kind;
	finding->subject = subject_of(detections->diagnosis, straggler);
	add_code_to_change(detections->analysis->job, straggler, finding->functions);
	add_straggler_details(detections->diagnosis, straggler, finding->details);
	finding_advise(detections, finding, advice.rule, advice.evidence, advice.action);
	return finding;
}
