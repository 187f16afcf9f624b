/*
 * BPF cannot set a timer, but PERF_EVENT_IOC_PERIOD restarts a cpu-clock event from now. So each
 * CPU has two hands of K timers. A turn lasts K rounds; as one begins, we deal the hand for the
 * next turn, one call a sample. Every delay then lies between one turn and two, and a timer is
 * dealt again before it would fire twice.
 *
 * A timer that is not dealt again coasts: it goes on firing at its last, random period, and BPF
 * keeps just enough of those firings for one sample a cycle of two turns. So we may stop dealing
 * at any time, and do when it costs more than its budget, or when we are late.
 */
#include "sources/bpf/dealer.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "sources/bpf/order.h"
#include "sources/kernel.h"

/* With more rounds to a turn, waking up is no longer what dealing mostly costs. */
#define ROUNDS_PER_TURN 8
#define FILES_PER_TIMER 2

/* Of one core, for each CPU: enough to deal every round at 99 Hz. */
#define BUDGET_SHARE 0.0015

/* With shorter rounds than it can pay for, dealing only renews the periods, and needs less. */
#define MIN_PAID_ROUND_NS (5 * NS_PER_MS)
#define MIN_BUDGET_PART 0.2

#define WAKE_UP_COST_NS (20 * NS_PER_US)

/*
 * Once the budget is spent, we coast until this much time's worth has come back. Each change from
 * coasting to dealing moves a few samples later, so changes should be rare, and their timing
 * should not depend on what the target does.
 */
#define BUDGET_SPAN_NS (2 * NS_PER_S)

#define BEGIN_LEAD_NS (2 * NS_PER_MS)
#define BEGIN_LEAD_PER_TIMER_NS (10 * NS_PER_US)

/* A shorter period would have a coasting timer flood its CPU. */
#define MIN_DELAY_NS (200 * NS_PER_US)

struct timer {
	int event_fd;
	int link_fd;
};

struct dealer {
	struct programs *programs;
	struct dealer_options options;
	GRand *random;
	struct timer *timers; /* indexed like programs->timers */
	GArray *cpus;
	int64_t turn_ns;
	int64_t origin_ns;
	int64_t next_turn;
	int64_t credit_ns;
	int64_t credited_at_ns;
};

int dealer_timers_per_cpu(bool shuffle, int cpu_count, uint64_t file_limit)
{
	/* Half of the files are left for the binaries that we read and the probes. */
	uint64_t rounds = file_limit / 2 / cpu_count / FILES_PER_TIMER / 2;

	return shuffle ? 2 * (int)CLAMP(rounds, 1, ROUNDS_PER_TURN) : 1;
}

struct dealer *dealer_create(struct programs *programs, const struct dealer_options *options)
{
	struct dealer *dealer = g_new0(struct dealer, 1);

	dealer->programs = programs;
	dealer->options = *options;
	dealer->random = g_rand_new_with_seed(options->seed);
	dealer->turn_ns = options->timers_per_cpu / 2 * options->round_ns;
	dealer->cpus = array_of(int);
	dealer->timers = g_new(struct timer, programs->timer_count);
	for (int i = 0; i < programs->timer_count; i++)
		dealer->timers[i] = (struct timer){ -1, -1 };
	return dealer;
}

void dealer_destroy(struct dealer *dealer)
{
	while (dealer->cpus->len)
		dealer_remove_cpu(dealer, g_array_index(dealer->cpus, int, 0));
	g_array_unref(dealer->cpus);
	g_rand_free(dealer->random);
	g_free(dealer->timers);
	g_free(dealer);
}

static bool open_timer(struct dealer *dealer, int cpu, int index)
{
	struct timer *timer = &dealer->timers[index];
	double turns = 1 + g_rand_double(dealer->random);
	int64_t period_ns = dealer->turn_ns ? (int64_t)(turns * (double)dealer->turn_ns)
					    : dealer->options.round_ns;
	struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = period_ns };
	LIBBPF_OPTS(bpf_link_create_opts, link, .perf_event.bpf_cookie = index);

	dealer->programs->timers[index] = (struct timer_slot){ .period_ns = period_ns };
	timer->event_fd = dealer->options.event ? event_open(dealer->options.event,
							     dealer->options.event_period, cpu)
						: kernel_open_cpu_event(&event, cpu);
	if (timer->event_fd >= 0)
		timer->link_fd = bpf_link_create(dealer->programs->timer_program_fd,
						 timer->event_fd, BPF_PERF_EVENT, &link);
	return timer->link_fd >= 0;
}

bool dealer_add_cpu(struct dealer *dealer, int cpu, GError **error)
{
	dealer_remove_cpu(dealer, cpu);
	g_array_append_val(dealer->cpus, cpu);
	for (int i = 0; i < dealer->options.timers_per_cpu; i++) {
		if (open_timer(dealer, cpu, cpu * dealer->options.timers_per_cpu + i))
			continue;
		kernel_explain(errno, "start a sampling timer", error);
		dealer_remove_cpu(dealer, cpu);
		return false;
	}
	return true;
}

void dealer_remove_cpu(struct dealer *dealer, int cpu)
{
	for (int i = 0; i < dealer->options.timers_per_cpu; i++) {
		struct timer *timer = &dealer->timers[cpu * dealer->options.timers_per_cpu + i];

		close_fd(&timer->link_fd);
		close_fd(&timer->event_fd);
		*timer = (struct timer){ -1, -1 };
	}
	for (guint i = 0; i < dealer->cpus->len; i++)
		if (g_array_index(dealer->cpus, int, i) == cpu)
			g_array_remove_index(dealer->cpus, i);
}

bool dealer_has_live_timers(const struct dealer *dealer, int cpu)
{
	int first = cpu * dealer->options.timers_per_cpu, fd = dealer->timers[first].event_fd;
	uint64_t before_ns, after_ns;

	return dealer->options.event || /* which may just not happen */
	       (read(fd, &before_ns, sizeof(before_ns)) > 0 &&
		read(fd, &after_ns, sizeof(after_ns)) > 0 && after_ns != before_ns);
}

static void set_timer(struct dealer *dealer, int index, int64_t round, int64_t due_ns,
		      int64_t coast_from_ns)
{
	volatile struct timer_slot *slot = &dealer->programs->timers[index];
	int64_t start_ns = now_ns();
	uint64_t delay_ns = due_ns - start_ns;

	if (due_ns - start_ns < MIN_DELAY_NS)
		return;
	slot->round = round;
	slot->coast_from_ns = coast_from_ns;
	slot->period_ns = delay_ns;
	slot->due_ns = due_ns;
	ioctl(dealer->timers[index].event_fd, PERF_EVENT_IOC_PERIOD, &delay_ns);
}

/* Gives up at `deadline_ns`: where CPUs are slow to answer, one call can take tens of ms. */
static void deal(struct dealer *dealer, int64_t turn, int64_t deadline_ns)
{
	int per_cpu = dealer->options.timers_per_cpu, count = (int)dealer->cpus->len;
	int64_t round_ns = dealer->options.round_ns;
	int64_t turn_end_ns = dealer->origin_ns + (turn + 1) * dealer->turn_ns;
	g_autofree int64_t *offsets_ns = g_new(int64_t, count);
	int *cpus = (int *)(void *)dealer->cpus->data;

	for (int64_t round = turn * per_cpu / 2; round < (turn + 1) * per_cpu / 2; round++) {
		order_draw(dealer->random, cpus, offsets_ns, count, round_ns);
		for (int place = 0; place < count && now_ns() < deadline_ns; place++)
			set_timer(dealer, cpus[place] * per_cpu + (int)(round % per_cpu), round,
				  dealer->origin_ns + round * round_ns + offsets_ns[place],
				  turn_end_ns);
	}
}

static int64_t budget_ns(const struct dealer *dealer, int64_t span_ns)
{
	double part =
		CLAMP((double)dealer->options.round_ns / MIN_PAID_ROUND_NS, MIN_BUDGET_PART, 1);

	return (int64_t)(part * BUDGET_SHARE * MAX(dealer->cpus->len, 1) * (double)span_ns);
}

int64_t dealer_begin(struct dealer *dealer)
{
	int64_t timers = (int64_t)dealer->cpus->len * dealer->options.timers_per_cpu;

	dealer->origin_ns = now_ns() + BEGIN_LEAD_NS + timers * BEGIN_LEAD_PER_TIMER_NS;
	dealer->programs->controls->origin_ns = dealer->origin_ns;
	dealer->credited_at_ns = dealer->origin_ns;
	dealer->credit_ns = budget_ns(dealer, BUDGET_SPAN_NS);
	dealer->next_turn = 1;
	if (dealer->turn_ns) {
		deal(dealer, 0, dealer->origin_ns);
		deal(dealer, 1, dealer->origin_ns + dealer->turn_ns);
	}
	return dealer->origin_ns;
}

int64_t dealer_run(struct dealer *dealer)
{
	int64_t start_ns = now_ns(), turn_ns = dealer->turn_ns;

	if (!turn_ns)
		return INT64_MAX;
	int64_t turn = (start_ns - dealer->origin_ns) / turn_ns;
	int64_t full_ns = budget_ns(dealer, BUDGET_SPAN_NS);

	if (turn >= dealer->next_turn) {
		int64_t too_late_ns = dealer->origin_ns + turn * turn_ns + turn_ns / 2;
		int64_t before_ns = thread_cpu_ns();

		dealer->credit_ns += budget_ns(dealer, start_ns - dealer->credited_at_ns);
		dealer->credit_ns = MIN(dealer->credit_ns, full_ns);
		dealer->credited_at_ns = start_ns;
		deal(dealer, turn + 1, MIN(too_late_ns, start_ns + full_ns));
		dealer->credit_ns -= thread_cpu_ns() - before_ns + WAKE_UP_COST_NS;
		dealer->next_turn = turn + 1;
		if (dealer->credit_ns < 0)
			dealer->next_turn +=
				(full_ns - dealer->credit_ns) / MAX(budget_ns(dealer, turn_ns), 1);
	}
	return dealer->origin_ns + dealer->next_turn * turn_ns;
}
