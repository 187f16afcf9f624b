/* The verdict on a shared machine, where steal or other load takes the job's CPUs in bursts. */
#include "diagnosed.h"

#define SEEDS 24
#define WORK_NS (3 * NS_PER_MS)

/* Each seed draws other bursts, and the seeds go through team sizes and lengths of burst. */
static struct madeup noisy_job(uint32_t seed, enum part part, double share)
{
	static const int64_t mean_burst_ns[] = { NS_PER_MS, 4 * NS_PER_MS, 10 * NS_PER_MS };

	return (struct madeup){
		.seed = seed,
		.workers = seed % 2 ? 4 : 2,
		.step_ns = WORK_NS,
		.frequency_hz = 199,
		.bursts = { .share = share, .part = part, .mean_ns = mean_burst_ns[seed % 3] },
	};
}

static struct madeup stolen_job(uint32_t seed)
{
	return noisy_job(seed, PART_STEAL, 0.3);
}

static const struct straggler *with_cause(const struct diagnosis *diagnosis, enum cause cause)
{
	array_each(struct straggler, straggler, diagnosis->stragglers)
		if (straggler->cause == cause)
			return straggler;
	fail_msg("no straggler is %s: %s", causes[cause].name, diagnosis->verdict);
	return NULL;
}

static void assert_no_straggler(const struct diagnosis *diagnosis)
{
	if (diagnosis->stragglers->len)
		fail_msg("%s", diagnosis->verdict);
}

/*
 * A shorter step also meets fewer of the other CPUs' bursts, which the report does not count on. So
 * where bursts outlast the steps, it promises too little; but it must never promise too much.
 */
static void assert_saving(const struct straggler *found, const struct madeup *job)
{
	double truth = true_saving(job, 0);
	double least = job->bursts.mean_ns < job->step_ns ? truth - 0.08 : truth / 4;

	if (found->saving < least || found->saving > truth + 0.1)
		fail_msg("seed %u saves %.2f, not %.2f", job->seed, truth, found->saving);
}

static void assert_extra_work_found(const struct madeup *job)
{
	g_autoptr(diagnosis_t) diagnosis = diagnose_on(job, 1);
	const struct straggler *found = only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK);

	assert_int_equal(found->place.tid, MADEUP_FIRST_TID + 1);
	assert_int_equal(found->pattern, job->faults->every ? PATTERN_RARE : PATTERN_STEADY);
	assert_first_name(found->functions, "refine");
	assert_saving(found, job);
}

static void steal_hides_no_extra_work(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = stolen_job(seed);

		job.faults[0] = (struct fault){ .size = 0.5, .who = 1, .function = "refine" };
		assert_extra_work_found(&job);
	}
}

static void steal_hides_no_rare_extra_work(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = stolen_job(seed);

		job.faults[0] =
			(struct fault){ .size = 8, .who = 1, .every = 20, .function = "refine" };
		assert_extra_work_found(&job);
	}
}

static void steal_from_the_other_worker_hides_no_extra_work(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed += 2) {
		struct madeup job = stolen_job(seed);

		job.bursts.one_cpu = true;
		job.faults[0] = (struct fault){ .size = 0.5, .who = 1, .function = "refine" };
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

		assert_int_equal(with_cause(diagnosis, CAUSE_MORE_WORK)->place.tid,
				 MADEUP_FIRST_TID + 1);
	}
}

static void a_sleep_is_not_called_steal(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = stolen_job(seed);

		job.faults[0] = (struct fault){ .size = 0.5, .who = 1, .part = PART_BLOCKED };
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
		const struct straggler *found =
			only_straggler(diagnosis, KIND_THREAD, CAUSE_BLOCKED);

		assert_int_equal(found->place.tid, MADEUP_FIRST_TID + 1);
		assert_saving(found, &job);
	}
}

static void steal_on_all_cpus_is_measured_and_makes_no_straggler(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = stolen_job(seed);
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

		assert_no_straggler(diagnosis);
		assert_within(diagnosis->steps.steal, 0.3, 0.15);
	}
}

static void assert_only_serial(struct madeup job)
{
	job.sites = 2;
	job.steps = 800;
	job.serial_section = true;
	job.idle_ns = 15 * NS_PER_US;
	g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

	assert_no_straggler(diagnosis);
	assert_within(diagnosis->steps.serial, 0.45, 0.12);
}

static void steal_makes_no_straggler_of_a_serial_section(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++)
		assert_only_serial(stolen_job(seed));
}

static void steal_makes_no_straggler_of_a_masters_serial_work(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = stolen_job(seed);

		job.serial_ns = WORK_NS;
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

		assert_no_straggler(diagnosis);
		assert_within(diagnosis->steps.serial, 0.4, 0.2);
	}
}

static void a_section_stays_serial_when_an_idle_worker_is_slow_to_pass(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++)
		assert_only_serial(noisy_job(seed, PART_STEAL, 0.01));
}

static void steal_on_one_cpu_is_put_down_to_that_cpu(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = stolen_job(seed);

		job.bursts.one_cpu = true;
		job.bursts.cpu = 1;
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
		const struct straggler *found = only_straggler(diagnosis, KIND_CPU, CAUSE_STEAL);

		assert_int_equal(found->place.cpu, 1);
		assert_within(found->saving, true_saving_of_bursts(&job), 0.1);
	}
}

static void a_crowded_cpu_stands_out_among_workers_that_mostly_sleep(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = noisy_job(seed, PART_PREEMPTED, 0.02);

		job.step_ns = 100 * NS_PER_US;
		job.faults[0] =
			(struct fault){ .size = 40, .on = FAULT_ON_EVERYONE, .part = PART_BLOCKED };
		job.faults[1] = (struct fault){
			.size = 20, .on = FAULT_ON_CPU, .who = 1, .part = PART_PREEMPTED
		};
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

		assert_int_equal(only_straggler(diagnosis, KIND_CPU, CAUSE_PREEMPTED)->place.cpu,
				 1);
	}
}

static void twice_the_work_and_a_load_on_every_cpu_are_two_findings(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = noisy_job(seed, PART_PREEMPTED, 0.5);

		job.faults[0] = (struct fault){ .size = 1, .who = 1, .function = "refine" };
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
		const struct straggler *work = with_cause(diagnosis, CAUSE_MORE_WORK);
		const struct straggler *load = with_cause(diagnosis, CAUSE_PREEMPTED);

		assert_int_equal(diagnosis->stragglers->len, 2);
		assert_int_equal(work->place.tid, MADEUP_FIRST_TID + 1);
		assert_within(work->saving, true_saving(&job, 0), 0.1);
		assert_true(load->everywhere);
		assert_string_equal(load->delayed_by, MADEUP_OTHER_TASK);
		assert_within(load->saving, true_saving_of_bursts(&job), 0.1);
	}
}

static void a_load_on_every_cpu_is_not_described_by_a_crowded_one(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = noisy_job(seed, PART_PREEMPTED, 0.4);

		/* Short ones, since a burst that began before the step adds all its rest to it. */
		job.bursts.mean_ns = NS_PER_MS;
		job.faults[0] = (struct fault){
			.size = 1.5, .on = FAULT_ON_CPU, .who = 1, .part = PART_PREEMPTED
		};
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

		assert_int_equal(diagnosis->stragglers->len, 2);
		array_each(struct straggler, found, diagnosis->stragglers) {
			assert_int_equal(found->everywhere, found->place.cpu != 1);
			if (found->everywhere) /* CPU 1 loses more, by its fault alone */
				assert_in_range(found->late_ns, WORK_NS / 2, WORK_NS * 3 / 2);
		}
	}
}

static void an_imbalance_comes_before_some_noise_on_its_cpu(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		struct madeup job = noisy_job(seed, PART_PREEMPTED, 0.15);

		job.bursts.one_cpu = true;
		job.bursts.cpu = 1;
		job.faults[0] = (struct fault){ .size = 2, .who = 1 };
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
		const struct straggler *first = straggler_at(diagnosis, 0);

		assert_int_equal(first->cause, CAUSE_MORE_WORK_OR_SLOW_CORE);
		assert_within(first->saving, true_saving(&job, 0), 0.05);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steal_hides_no_extra_work),
		cmocka_unit_test(steal_hides_no_rare_extra_work),
		cmocka_unit_test(steal_from_the_other_worker_hides_no_extra_work),
		cmocka_unit_test(a_sleep_is_not_called_steal),
		cmocka_unit_test(steal_on_all_cpus_is_measured_and_makes_no_straggler),
		cmocka_unit_test(steal_makes_no_straggler_of_a_serial_section),
		cmocka_unit_test(steal_makes_no_straggler_of_a_masters_serial_work),
		cmocka_unit_test(a_section_stays_serial_when_an_idle_worker_is_slow_to_pass),
		cmocka_unit_test(steal_on_one_cpu_is_put_down_to_that_cpu),
		cmocka_unit_test(a_crowded_cpu_stands_out_among_workers_that_mostly_sleep),
		cmocka_unit_test(twice_the_work_and_a_load_on_every_cpu_are_two_findings),
		cmocka_unit_test(a_load_on_every_cpu_is_not_described_by_a_crowded_one),
		cmocka_unit_test(an_imbalance_comes_before_some_noise_on_its_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
