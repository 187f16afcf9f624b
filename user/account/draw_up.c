#include "account/crowds.h"
#include "account/stages.h"

void draw_up_account(struct analysis *analysis)
{
	const struct job *job = analysis->job;
	struct account *account = analysis->account = g_new0(struct account, 1);

	account->stretches = g_new0(struct span, job->hosts);
	account->threads = g_array_set_size(array_of(struct thread_account), job->threads->len);
	account->workers = g_ptr_array_new();
	account->sees_spinning = true;
	for (uint32_t host = 0; host < job->hosts; host++)
		account->sees_spinning &= job->readers[host]->format > 1;
	array_each(struct thread_summary, summary, analysis->diagnosis->threads) {
		struct thread_account *thread = account_of(account, summary->index);

		thread->thread = job_thread_at(job, summary->index);
		thread->core = core_of(thread->thread->host, summary->place.cpu);
	}
	choose_program(analysis);
	find_stretch(analysis);
	divide_times(analysis);
	if (account->by_steps)
		refine_by_steps(analysis);
	choose_workers(analysis);
	sum_efficiency(analysis);
	find_crowds(analysis);
	array_each(struct thread_summary, summary, analysis->diagnosis->threads) {
		const struct thread_account *thread = account_of(account, summary->index);

		summary->useful = thread->is_worker
					  ? ratio(thread->useful_ns, (double)span_ns(thread->life))
					  : NO_VALUE;
	}
}
