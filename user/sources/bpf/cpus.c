#include "sources/bpf/cpus.h"

#include <sys/epoll.h>

#include "sources/kernel.h"

#define MIN_REFRESH_NS (500 * NS_PER_MS)

struct watch {
	bool online;
	bool sampled;
	uint64_t firings;
};

struct cpus {
	struct programs *programs;
	struct dealer *dealer;
	struct sideband *sideband;
	int epoll_fd;
	int64_t refresh_ns;
	int64_t next_refresh_ns;
	struct watch *watches;
};

struct cpus *cpus_create(struct programs *programs, struct dealer *dealer,
			 struct sideband *sideband, int epoll_fd, int64_t cycle_ns)
{
	struct cpus *cpus = g_new(struct cpus, 1);

	*cpus = (struct cpus){ programs,
			       dealer,
			       sideband,
			       epoll_fd,
			       .refresh_ns = MAX(MIN_REFRESH_NS, 2 * cycle_ns),
			       .watches = g_new0(struct watch, programs->possible_cpus) };
	return cpus;
}

void cpus_destroy(struct cpus *cpus)
{
	g_free(cpus->watches);
	g_free(cpus);
}

static bool set_up(struct cpus *cpus, int cpu, GError **error)
{
	int fd = sideband_listen(cpus->sideband, cpu, error);

	if (fd < 0)
		return false;
	epoll_ctl(cpus->epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
	programs_count_work(cpus->programs, cpu);
	return dealer_add_cpu(cpus->dealer, cpu, error);
}

bool cpus_refresh(struct cpus *cpus, GError **error)
{
	bool ok = true;

	if (now_ns() < cpus->next_refresh_ns)
		return true;
	g_autoptr(GArray) online = kernel_online_cpus();

	array_each(int, cpu, online)
		if (*cpu < cpus->programs->possible_cpus)
			cpus->watches[*cpu].online = true;
	for (int cpu = 0; cpu < cpus->programs->possible_cpus; cpu++) {
		struct watch *watch = &cpus->watches[cpu];
		uint64_t firings = cpus->programs->cpus[cpu].firings;

		/* Timers fire on an idle CPU too. Silent ones are dead, or their host is busy. */
		if (watch->online &&
		    (!watch->sampled ||
		     (firings == watch->firings && !dealer_has_live_timers(cpus->dealer, cpu)))) {
			watch->sampled = set_up(cpus, cpu, ok ? error : NULL);
			ok &= watch->sampled;
		} else if (!watch->online && watch->sampled) {
			dealer_remove_cpu(cpus->dealer, cpu);
			watch->sampled = false;
		}
		watch->firings = firings;
		watch->online = false;
	}
	cpus->next_refresh_ns = now_ns() + cpus->refresh_ns;
	return ok;
}
