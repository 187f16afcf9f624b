#include "account/account.h"

void account_scan_sums(struct analysis *analysis, visit_sample *visit, void *context)
{
	double share = 0;

	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		struct span stretch = analysis->account->stretches[host];
		struct selection within = { .from_ns = stretch.from_ns,
					    .until_ns = stretch.until_ns };

		share += sums_scan_host(analysis->job, host, &within, analysis->stop_ns, visit,
					context);
	}
	analysis->diagnosis->coverage.samples =
		MIN(analysis->diagnosis->coverage.samples, share / analysis->job->hosts);
}

void account_destroy(struct account *account)
{
	g_free(account->stretches);
	g_array_unref(account->threads);
	g_ptr_array_unref(account->workers);
	g_array_unref(account->crowds);
	g_free(account->locks);
	g_free(account);
}
