#include "diagnosed.h"
#include "diagnosis/diagnosis_json.h"

#define STEP_NS (10 * NS_PER_MS)

static void a_healthy_job_is_even(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = DIAGNOSE(.roaming = true);

	assert_int_equal(diagnosis->stragglers->len, 0);
	assert_int_equal(diagnosis->steps.pattern, PATTERN_EVEN);
	assert_int_equal(diagnosis->steps.count, 400);
	assert_int_equal(diagnosis->samples.taken, diagnosis->samples.kept);
}

static void assert_cause(enum part part, enum kind kind, enum cause cause, const char *delayed_by,
			 bool roaming)
{
	struct fault fault = { 0.5, kind == KIND_CPU ? FAULT_ON_CPU : FAULT_ON_WORKER, 2,
			       .part = part };
	struct madeup job = { .roaming = roaming, .faults = { fault } };
	g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
	const struct straggler *found = only_straggler(diagnosis, kind, cause);

	assert_int_equal(kind == KIND_CPU ? found->place.cpu : found->place.tid - MADEUP_FIRST_TID,
			 2);
	assert_string_equal(found->delayed_by ?: "", delayed_by);
	assert_int_equal(diagnosis->steps.pattern, PATTERN_STEADY);
	assert_within(found->parts.ns[part], 0.5 * STEP_NS, 0.02 * STEP_NS);
	assert_within(found->late_ns, 0.5 * STEP_NS, 0.02 * STEP_NS);
	assert_within(found->saving, true_saving(&job, 0), 0.01);
}

static void each_cause_is_one_finding_whose_parts_add_up(G_GNUC_UNUSED void **state)
{
	for (int roaming = 0; roaming < 2; roaming++) {
		assert_cause(PART_PREEMPTED, KIND_CPU, CAUSE_PREEMPTED, MADEUP_OTHER_TASK, roaming);
		assert_cause(PART_THROTTLED, KIND_THREAD, CAUSE_THROTTLED, "", roaming);
		assert_cause(PART_BLOCKED, KIND_THREAD, CAUSE_BLOCKED, "", roaming);
		assert_cause(PART_INTERRUPTS, KIND_CPU, CAUSE_INTERRUPTS, MADEUP_INTERRUPT,
			     roaming);
		assert_cause(PART_STEAL, KIND_CPU, CAUSE_STEAL, "", roaming);
	}
}

static void roaming_tells_more_work_from_a_slow_core(G_GNUC_UNUSED void **state)
{
	assert_cause(PART_RUNNING, KIND_THREAD, CAUSE_MORE_WORK, "", true);
	assert_cause(PART_RUNNING, KIND_CPU, CAUSE_SLOW_CORE, "", true);
}

static void a_pinned_worker_in_the_usual_code_leaves_both_open(G_GNUC_UNUSED void **state)
{
	assert_cause(PART_RUNNING, KIND_THREAD, CAUSE_MORE_WORK_OR_SLOW_CORE, "", false);
}

static void a_pinned_worker_in_code_of_its_own_has_more_work(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = DIAGNOSE(.faults = { { 0.3, .function = "refine" } });

	assert_first_name(only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK)->functions,
			  "refine");
}

static void a_functions_name_cannot_pose_as_a_suggested_command(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = DIAGNOSE(.faults = { { 0.3, .function = "`reboot`" } });

	assert_int_equal(diagnosis->suggestions->len, 1);
	assert_non_null(strstr(g_array_index(diagnosis->suggestions, struct suggestion, 0).action,
			       " 'reboot'"));
}

static void a_blocked_worker_shows_where_it_slept(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.faults = { { 0.3, .part = PART_BLOCKED, .function = "save" } });
	const struct straggler *found = only_straggler(diagnosis, KIND_THREAD, CAUSE_BLOCKED);

	assert_first_name(found->functions, "save");
	assert_first_name(found->stack, "_start");
	assert_string_equal(g_array_index(found->stack, char *, found->stack->len - 1),
			    "schedule_[k]");
}

static void two_causes_in_one_worker_each_have_their_saving(G_GNUC_UNUSED void **state)
{
	struct madeup job = { .faults = { { .size = 0.6, .part = PART_BLOCKED },
					  { .size = 0.3 } } };
	g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

	assert_int_equal(diagnosis->stragglers->len, 2);
	assert_int_equal(straggler_at(diagnosis, 0)->cause, CAUSE_BLOCKED);
	assert_int_equal(straggler_at(diagnosis, 1)->cause, CAUSE_MORE_WORK_OR_SLOW_CORE);
	for (int i = 0; i < 2; i++) {
		assert_within(straggler_at(diagnosis, i)->saving, true_saving(&job, i), 0.01);
		assert_within(straggler_at(diagnosis, i)->late_ns, 0.9 * STEP_NS, 0.02 * STEP_NS);
	}
}

static void a_worker_that_runs_while_its_peer_sleeps_is_not_late(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.workers = 2,
			 .faults = { { .size = 0.5 },
				     { .size = 0.5, .who = 1, .part = PART_BLOCKED } });

	assert_int_equal(diagnosis->stragglers->len, 0);
}

/* As under a dynamic schedule, where one takes over the work of the other. */
static void a_worker_that_runs_while_its_peer_is_preempted_is_not_late(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.workers = 2,
			 .faults = { { .size = 0.5 },
				     { .size = 0.5, .who = 1, .part = PART_PREEMPTED } });

	array_each(struct straggler, straggler, diagnosis->stragglers)
		assert_int_equal(straggler->cause, CAUSE_PREEMPTED);
	assert_int_equal(diagnosis->steps.count, 400);
}

static void the_parts_for_a_reader_add_up_and_none_is_negative(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.workers = 2,
			 .faults = { { .size = 0.1 },
				     { .size = 1, .who = 1, .part = PART_PREEMPTED } });
	const struct straggler *found = only_straggler(diagnosis, KIND_CPU, CAUSE_PREEMPTED);

	assert_within(found->late_ns, 0.9 * STEP_NS, 0.02 * STEP_NS);
	assert_within(found->excess_ns, STEP_NS, 0.02 * STEP_NS);
	assert_int_equal(parts_sum(&found->excess), found->excess_ns);
}

static void the_runner_up_caps_the_saving(G_GNUC_UNUSED void **state)
{
	struct madeup job = { .workers = 8,
			      .faults = { { .size = 1.0, .who = 5 }, { .size = 0.6, .who = 3 } } };
	g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

	assert_int_equal(diagnosis->stragglers->len, 2);
	assert_int_equal(straggler_at(diagnosis, 0)->place.tid, MADEUP_FIRST_TID + 5);
	assert_within(straggler_at(diagnosis, 0)->late_ns, STEP_NS, 0.03 * STEP_NS);
	assert_within(straggler_at(diagnosis, 0)->saving, true_saving(&job, 0), 0.01);
	assert_within(straggler_at(diagnosis, 1)->saving, true_saving(&job, 1), 0.01);
}

static void sharing_out_saves_what_the_evenly_divided_job_does(G_GNUC_UNUSED void **state)
{
	for (int workers = 2; workers <= 8; workers *= 2) {
		struct madeup job = { .workers = workers,
				      .jitter = 0.01,
				      .faults = { { .size = 1 } } };
		struct madeup even = job;
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

		even.faults[0] = (struct fault){ .size = 1.0 / workers, .on = FAULT_ON_EVERYONE };
		assert_within(straggler_at(diagnosis, 0)->shared_saving,
			      saving_between(&job, &even), 0.01);
	}
}

static void a_worker_that_is_seldom_but_very_late_is_rare(G_GNUC_UNUSED void **state)
{
	for (int every = 10; every <= 40; every *= 2) {
		struct madeup job = {
			.faults = { { .size = 4, .who = 1, .every = every, .function = "rebuild" } }
		};
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
		const struct straggler *found =
			only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK);

		assert_int_equal(found->pattern, PATTERN_RARE);
		assert_int_equal(found->steps, 400 / every);
		assert_within(found->late_ns, 4 * STEP_NS, 0.1 * STEP_NS);
		assert_within(found->saving, true_saving(&job, 0), 0.01);
		assert_first_name(found->functions, "rebuild");
	}
}

/* Half a million samples, of which a spread is compared. The rare fault's steps are all read. */
static void a_long_run_names_the_code_of_a_steady_and_a_rare_fault(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.steps = 3000, .frequency_hz = 4000,
			 .faults = {
				 { .size = 0.3, .who = 2, .function = "refine" },
				 { .size = 20, .who = 1, .every = 200, .function = "rebuild" } });
	const struct straggler *steady = straggler_at(diagnosis, 0),
			       *rare = straggler_at(diagnosis, 1);
	int64_t per_step = 4000 * STEP_NS / NS_PER_S;

	assert_int_equal(steady->cause, CAUSE_MORE_WORK);
	assert_first_name(steady->functions, "refine");
	assert_in_range(steady->samples, 3000 * per_step / 4, 3000 * per_step * 3 / 4);
	assert_int_equal(rare->cause, CAUSE_MORE_WORK);
	assert_first_name(rare->functions, "rebuild");
	assert_within(rare->samples, per_step * 15 * 21, 15 * per_step);
}

static void lateness_that_rotates_names_nobody(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = DIAGNOSE(.noise = NOISE_ROTATING);

	assert_int_equal(diagnosis->stragglers->len, 0);
	assert_int_equal(diagnosis->steps.pattern, PATTERN_ROTATING);
}

static void slow_steps_of_different_workers_pool_their_stacks(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.workers = 8, .faults = { { 4, FAULT_ON_ANYONE, .every = 20,
						     .function = "collect_garbage" } });
	const struct slow_steps *slow = &diagnosis->slow_steps;
	unsigned late_workers = 0;

	assert_int_equal(only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK)->pattern,
			 PATTERN_ROTATING);
	assert_int_equal(diagnosis->steps.pattern, PATTERN_RARE);
	assert_int_equal(slow->count, 20);
	assert_int_equal(slow->cause, CAUSE_MORE_WORK);
	assert_first_name(slow->functions, "collect_garbage");
	array_each(struct slow_step, step, slow->slowest) {
		assert_int_equal(step->step % 20, 19);
		late_workers |= 1U << (step->place.tid - MADEUP_FIRST_TID);
	}
	assert_true(__builtin_popcount(late_workers) > 2);
}

static void a_serial_section_is_no_straggler(G_GNUC_UNUSED void **state)
{
	struct madeup job = { .steps = 400, .sites = 2, .serial_section = true };
	struct madeup parallel_part = { .steps = 200 };
	g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);

	assert_int_equal(diagnosis->stragglers->len, 0);
	assert_within(diagnosis->steps.serial, saving_between(&job, &parallel_part), 0.01);
}

static void each_site_has_its_own_straggler(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.sites = 2, .faults = { { 0.3, .who = 1, .site = "solve" },
						 { 0.6, .who = 3, .site = "assemble" } });

	assert_int_equal(diagnosis->stragglers->len, 2);
	assert_int_equal(straggler_at(diagnosis, 0)->place.tid, MADEUP_FIRST_TID + 3);
	assert_string_equal(straggler_at(diagnosis, 0)->site, "assemble");
	assert_int_equal(straggler_at(diagnosis, 1)->place.tid, MADEUP_FIRST_TID + 1);
	assert_string_equal(straggler_at(diagnosis, 1)->site, "solve");
	assert_string_equal(g_array_index(diagnosis->sites, struct site_summary, 0).name,
			    "assemble");
}

static void a_worker_late_at_every_site_is_one_finding(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.sites = 4, .roaming = true, .faults = { { .size = 0.5 } });

	assert_int_equal(only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK)->steps, 400);
}

static void teams_are_judged_apart(G_GNUC_UNUSED void **state)
{
	struct madeup one_team = { .faults = { { .size = 0.5 } } };
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.workers = 8, .teams = 2,
			 .faults = { { .size = 0.5, .who = 6, .function = "refine" } });
	const struct straggler *found = only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK);

	assert_int_equal(diagnosis->sites->len, 2);
	assert_int_equal(found->place.tid, MADEUP_FIRST_TID + 6);
	assert_within(found->saving, true_saving(&one_team, 0), 0.01);
}

static void a_quota_on_everyone_is_one_finding_and_names_no_code(G_GNUC_UNUSED void **state)
{
	for (int every = 1; every <= 10; every += 9) {
		struct fault quota = { .size = every,
				       .on = FAULT_ON_EVERYONE,
				       .part = PART_THROTTLED,
				       .every = every };
		struct madeup job = { .faults = { quota } };
		g_autoptr(diagnosis_t) diagnosis = diagnose_on(&job, 1);
		const struct straggler *found =
			only_straggler(diagnosis, KIND_THREAD, CAUSE_THROTTLED);

		assert_int_equal(found->functions->len, 0);
		assert_int_equal(diagnosis->slow_steps.functions->len, 0);
		assert_true(every == 1 || diagnosis->slow_steps.cause == CAUSE_THROTTLED);
		assert_within(found->saving, true_saving(&job, 0), 0.01);
	}
}

static void the_report_is_the_same_on_one_thread_and_on_four(G_GNUC_UNUSED void **state)
{
	/* With fewer steps, the analysis would not start all four. */
	struct madeup job = { .steps = 4200,
			      .step_ns = NS_PER_MS,
			      .sites = 2,
			      .roaming = true,
			      .faults = { { 0.3, FAULT_ON_CPU, 1, .part = PART_PREEMPTED },
					  { 4, .who = 2, .every = 20 } } };
	g_autoptr(diagnosis_t) alone = diagnose_on(&job, 1);
	g_autoptr(diagnosis_t) shared = diagnose_on(&job, 4);
	g_autoptr(json_t) first = diagnosis_to_full_json(alone);
	g_autoptr(json_t) second = diagnosis_to_full_json(shared);

	assert_int_equal(alone->stragglers->len, 2);
	assert_true(json_equal(first, second));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_healthy_job_is_even),
		cmocka_unit_test(each_cause_is_one_finding_whose_parts_add_up),
		cmocka_unit_test(roaming_tells_more_work_from_a_slow_core),
		cmocka_unit_test(a_pinned_worker_in_the_usual_code_leaves_both_open),
		cmocka_unit_test(a_pinned_worker_in_code_of_its_own_has_more_work),
		cmocka_unit_test(a_functions_name_cannot_pose_as_a_suggested_command),
		cmocka_unit_test(a_blocked_worker_shows_where_it_slept),
		cmocka_unit_test(two_causes_in_one_worker_each_have_their_saving),
		cmocka_unit_test(a_worker_that_runs_while_its_peer_sleeps_is_not_late),
		cmocka_unit_test(a_worker_that_runs_while_its_peer_is_preempted_is_not_late),
		cmocka_unit_test(the_parts_for_a_reader_add_up_and_none_is_negative),
		cmocka_unit_test(the_runner_up_caps_the_saving),
		cmocka_unit_test(sharing_out_saves_what_the_evenly_divided_job_does),
		cmocka_unit_test(a_worker_that_is_seldom_but_very_late_is_rare),
		cmocka_unit_test(a_long_run_names_the_code_of_a_steady_and_a_rare_fault),
		cmocka_unit_test(lateness_that_rotates_names_nobody),
		cmocka_unit_test(slow_steps_of_different_workers_pool_their_stacks),
		cmocka_unit_test(a_serial_section_is_no_straggler),
		cmocka_unit_test(each_site_has_its_own_straggler),
		cmocka_unit_test(a_worker_late_at_every_site_is_one_finding),
		cmocka_unit_test(teams_are_judged_apart),
		cmocka_unit_test(a_quota_on_everyone_is_one_finding_and_names_no_code),
		cmocka_unit_test(the_report_is_the_same_on_one_thread_and_on_four),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
