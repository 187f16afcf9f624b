/* Which threads do the job's work, as opposed to a launcher, a logger or a main thread that waits.
 */
#include "account/stages.h"

/* The share of its life in which it worked, or would have if it had been let. */
static double demand_of(const struct thread_account *thread)
{
	return ratio(thread->useful_ns + thread->lost_ns[LOSS_PREEMPTED] +
			     thread->lost_ns[LOSS_THROTTLED],
		     (double)span_ns(thread->life));
}

static int by_most_useful(const void *first, const void *second)
{
	const struct thread_account *a = *(void *const *)first, *b = *(void *const *)second;

	return a->useful_ns != b->useful_ns ? COMPARE(b->useful_ns, a->useful_ns)
					    : COMPARE(a->thread->index, b->thread->index);
}

static void choose_by_work(struct account *account)
{
	const struct thread_account *busiest = NULL;

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && (!busiest || thread->useful_ns > busiest->useful_ns))
			busiest = thread;
	array_each(struct thread_account, thread, account->threads)
		thread->is_worker = thread->in_program && span_ns(thread->life) && busiest &&
				    demand_of(thread) >= WORKING_SHARE * demand_of(busiest);
}

void choose_workers(struct analysis *analysis)
{
	struct account *account = analysis->account;

	if (account->by_steps) {
		array_each(struct thread_summary, thread, analysis->diagnosis->threads)
			account_of(account, thread->index)->is_worker = thread->steps > 0;
	} else {
		choose_by_work(account);
	}
	array_each(struct thread_account, thread, account->threads)
		if (thread->is_worker)
			g_ptr_array_add(account->workers, thread);
	g_ptr_array_sort(account->workers, by_most_useful);
}
