#include "summary/analysis.h"

struct place analysis_place(const struct analysis *analysis, uint32_t thread_index, uint32_t core)
{
	const struct job_thread *thread = job_thread_at(analysis->job, thread_index);

	return (struct place){
		.host = diagnosis_text(analysis->diagnosis,
				       job_run(analysis->job, thread->host)->host),
		.name = diagnosis_text(analysis->diagnosis, thread->row.name),
		.cpu = core_cpu(core),
		.pid = thread->row.pid,
		.tid = thread->row.tid,
		.rank = thread->rank,
	};
}

void analysis_scan_samples(struct analysis *analysis, visit_sample *visit, void *context)
{
	double share =
		samples_scan(analysis->job, analysis->selection, analysis->stop_ns, visit, context);

	analysis->diagnosis->coverage.samples = MIN(analysis->diagnosis->coverage.samples, share);
}
