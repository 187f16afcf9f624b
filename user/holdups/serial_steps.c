/* The code of the serial sections that steps have timed. */
#include "account/crowds.h"
#include "holdups/kinds.h"
#include "summary/stack_diff.h"

struct survey {
	const struct analysis *analysis;
	struct stack_diff diff;
	int64_t *counts; /* of serial samples, by thread index */
};

static bool is_serial(const struct analysis *analysis, const struct sample *sample)
{
	const struct timeline *own = timeline_of_host(analysis->timeline, sample->thread->host);
	const struct step *step = timeline_step(own, sample->step_index);

	return step_is_serial(analysis, sample->step_index) ||
	       sample->row.time_ns < step->start_ns + step->serial_ns;
}

static void read_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	const struct analysis *analysis = survey->analysis;

	if (sample->step_index == NO_STEP || sample->row.state != THREAD_ON_CPU ||
	    sample_spins(&sample->row) || !analysis->outcomes[sample->step_index].workers ||
	    !account_covers(analysis->account, sample))
		return;
	bool serial = is_serial(analysis, sample);

	stack_diff_add(&survey->diff, sample, serial);
	survey->counts[sample->thread->index] += serial;
}

/* A team of one has nobody to share anything with. */
static double serial_share(const struct diagnosis *diagnosis)
{
	double serial_ns = 0;

	array_each(struct site_summary, site, diagnosis->sites)
		serial_ns += site->workers > 1 ? (double)site->serial_ns : 0;
	return MIN(MIN(diagnosis->steps.serial, 1),
		   ratio(serial_ns, (double)diagnosis->steps.total_ns));
}

/* Threads that lack a CPU between two parallel regions make the gap look like serial work. */
static double share_by_samples(const struct analysis *analysis, int64_t samples)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	return ratio((double)samples * NS_PER_S / (double)diagnosis->run.frequency_hz,
		     (double)diagnosis->steps.total_ns * (1 - crowding_of(analysis->account)));
}

void find_serial_steps(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	double serial = serial_share(diagnosis), workers = 1;
	uint32_t most = 0;

	if (serial < MUCH_SERIAL)
		return;
	g_autofree int64_t *counts = g_new0(int64_t, analysis->job->threads->len);
	struct survey survey = { .analysis = analysis, .counts = counts };

	stack_diff_init(&survey.diff, THREAD_ON_CPU);
	analysis_scan_samples(analysis, read_sample, &survey);
	for (uint32_t i = 0; i < analysis->job->threads->len; i++)
		most = counts[i] > counts[most] ? i : most;
	if (crowding_of(analysis->account) > 0)
		serial = MIN(serial, share_by_samples(analysis, counts[most]));
	array_each(struct site_summary, site, diagnosis->sites)
		workers = site->serial_ns ? MAX(workers, (double)site->workers) : workers;
	struct holdup holdup = { .kind = FINDING_SERIAL,
				 .evidence = EVIDENCE_STEPS,
				 .place = NO_PLACE,
				 .threads = 1,
				 .functions = diagnosis_array(diagnosis, sizeof(char *)),
				 .saving = serial,
				 .shared_saving = serial * (1 - 1 / workers) };

	if (analysis->job->threads->len && counts[most])
		holdup.place =
			analysis_place(analysis, most, account_of(analysis->account, most)->core);
	survey.diff.late_shares = 1;
	survey.diff.usual_shares = (int64_t)workers;
	stack_diff_functions(&survey.diff, job_calltree(analysis->job), diagnosis,
			     holdup.functions);
	holdup.samples = survey.diff.samples;
	stack_diff_clear(&survey.diff);
	g_array_append_val(analysis->holdups, holdup);
}
