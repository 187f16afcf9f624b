/* A garbage collector takes the workers' time: that of one, for which the rest wait, or of all. */
#include "findings/detector.h"
#include "findings/own_code.h"
#include "findings/wording.h"
#include "model/calltree.h"
#include "stragglers/explanation.h"

/* Of the workers' time. Any language with a collector pays some. */
#define MUCH_COLLECTING 0.1

/* Of a straggler's lateness, for the collector to be its cause. */
#define MIN_EXPLAINED_SHARE 0.5

struct allocators {
	const struct calltree *tree;
	const struct thread_account *only; /* or NULL for all workers */
};

/* A thread that the JVM has stopped for another's allocation is anywhere in its code. */
static bool set_it_off(const void *context, const struct sample *sample)
{
	const struct allocators *allocators = context;

	if (sample_activity(&sample->row) != ACTIVITY_GC ||
	    (allocators->only && allocators->only->thread != sample->thread))
		return false;
	for (uint32_t node = sample->node; node != ROOT_NODE;
	     node = calltree_parent(allocators->tree, node))
		if (strcasestr(calltree_frame(allocators->tree, node)->name, "safepoint"))
			return false;
	return true;
}

static GArray *allocating_code(struct analysis *analysis, const struct thread_account *only)
{
	struct allocators allocators = { .tree = job_calltree(analysis->job), .only = only };
	GArray *names = diagnosis_array(analysis->diagnosis, sizeof(char *));

	list_own_code(analysis, set_it_off, &allocators, names);
	return names;
}

static double share_of(const struct thread_account *worker, enum loss loss)
{
	return ratio(worker->lost_ns[loss], (double)span_ns(worker->life));
}

/* The others' mean. */
static double peers_share(const struct account *account, const struct thread_account *late,
			  enum loss loss)
{
	double sum = 0;

	for (guint i = 0; i < account->workers->len; i++)
		sum += account->workers->pdata[i] == late
			       ? 0
			       : share_of(account->workers->pdata[i], loss);
	return ratio(sum, account->workers->len - 1);
}

/* What another detector has called more work, or a sleep, in that worker. Or NULL. */
static struct detection *lateness_of(const struct detections *detections,
				     const struct thread_account *worker)
{
	struct place place =
		analysis_place(detections->analysis, worker->thread->index, worker->core);

	for (guint i = 0; i < detections->all->len; i++) {
		struct detection *found = detections->all->pdata[i];
		enum cause cause = found->finding.cause;

		if (found->finding.kind == FINDING_STRAGGLER && found->fate == DETECTION_STANDS &&
		    (causes[cause].shareable || cause == CAUSE_BLOCKED) &&
		    found->straggler.place.tid == place.tid &&
		    !g_strcmp0(found->straggler.place.host, place.host))
			return found;
	}
	return NULL;
}

static struct straggler by_account(struct analysis *analysis, const struct thread_account *worker,
				   double saving)
{
	int64_t late_ns[PART_COUNT] = { [PART_RUNNING] =
						(int64_t)(saving * (double)span_ns(worker->life)) };
	struct straggler straggler = {
		.kind = KIND_THREAD,
		.pattern = PATTERN_STEADY,
		.place = analysis_place(analysis, worker->thread->index, worker->core),
		.threads = 1,
		.samples = worker->samples,
		.saving = saving,
		.stack = diagnosis_array(analysis->diagnosis, sizeof(char *)),
	};

	set_lateness(&straggler, late_ns, 0);
	return straggler;
}

static bool add_if_late(struct detections *detections, const struct thread_account *worker)
{
	struct analysis *analysis = detections->analysis;
	double excess = share_of(worker, LOSS_GC) - peers_share(analysis->account, worker, LOSS_GC);
	double waited = peers_share(analysis->account, worker, LOSS_WAITING) -
			share_of(worker, LOSS_WAITING);
	struct detection *known =
		excess >= MIN_LEADING_SAVING ? lateness_of(detections, worker) : NULL;
	bool explains = known && excess >= MIN_EXPLAINED_SHARE * known->finding.saving;

	if (!explains && MIN(excess, waited) < MUCH_COLLECTING)
		return false;
	struct straggler straggler =
		explains ? known->straggler : by_account(analysis, worker, MIN(excess, waited));
	enum evidence evidence = explains ? known->finding.evidence : EVIDENCE_SAMPLES;

	for (; explains && known; known = lateness_of(detections, worker))
		known->fate = DETECTION_REPEATS;
	straggler.cause = CAUSE_GC;
	straggler.shared_saving = 0;
	straggler.code_unconfirmed = false;
	straggler.functions = allocating_code(analysis, worker);
	finding_add_straggler(detections, &straggler, evidence);
	return true;
}

/* Processes pause in turn, and with steps the others wait for each of them. */
static void add_for_all(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct efficiency *efficiency = &diagnosis->efficiency;
	struct finding *finding = finding_add(detections, FINDING_BLOCKED, EVIDENCE_SAMPLES);
	double lost = efficiency->lost[LOSS_GC];

	finding->cause = CAUSE_GC;
	finding->subject = "the collector";
	finding->threshold = MUCH_COLLECTING;
	finding->saving = lost + (detections->analysis->account->by_steps
					  ? MIN(efficiency->lost[LOSS_WAITING],
						lost * (double)(efficiency->workers - 1))
					  : 0);
	finding->functions = allocating_code(detections->analysis, NULL);
	const char *fact = diagnosis_format(
		diagnosis, "The garbage collector takes %s of the workers' time%s%s.",
		PERCENT(lost), finding->functions->len ? ", set off" : "",
		in_functions(diagnosis, finding->functions));

	finding->text = diagnosis_format(diagnosis, "%s Without it the job would save %s.", fact,
					 PERCENT(finding->saving));
	finding_advise(detections, finding, causes[CAUSE_GC].rule, fact, causes[CAUSE_GC].action);
}

void detect_collector(struct detections *detections)
{
	const struct efficiency *efficiency = &detections->diagnosis->efficiency;
	const GPtrArray *workers = detections->analysis->account->workers;

	if (!workers->len || !efficiency->lost[LOSS_GC] || efficiency->steady_ns < MIN_JUDGED_NS)
		return;
	const struct thread_account *worst = workers->pdata[0];

	for (guint i = 1; i < workers->len; i++)
		if (((struct thread_account *)workers->pdata[i])->lost_ns[LOSS_GC] >
		    worst->lost_ns[LOSS_GC])
			worst = workers->pdata[i];
	if (!(workers->len > 1 && add_if_late(detections, worst)) &&
	    efficiency->lost[LOSS_GC] >= MUCH_COLLECTING)
		add_for_all(detections);
}
