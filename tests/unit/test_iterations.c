/* From the marks of ranks that wait only for their neighbours to the rank where a delay began. */
#include "diagnosed.h"
#include "probes/parallel_calls.h"
#include "ring.h"

#define DIAGNOSE_RING(...) diagnose_ring(&(struct ring){ __VA_ARGS__ })

static void the_rank_where_a_delay_began_is_named(G_GNUC_UNUSED void **state)
{
	for (enum topology topology = TOPOLOGY_RING; topology <= TOPOLOGY_GRID; topology++) {
		for (int ranks = 4; ranks <= 1024; ranks *= 4) {
			struct ring steady = { .topology = topology, .ranks = ranks, .delay = 0.3 };
			struct ring rare = {
				.topology = topology, .ranks = ranks, .delay = 6, .every = 15
			};
			int trials = ranks < 256 ? 4 : 1;

			assert_int_equal(count_named_origins(steady, trials), trials);
			assert_int_equal(count_named_origins(rare, trials), trials);
		}
	}
}

static void each_turn_is_one_step_however_many_calls_it_has(G_GNUC_UNUSED void **state)
{
	for (int by_side = 0; by_side < 2; by_side++) {
		g_autoptr(diagnosis_t) diagnosis =
			DIAGNOSE_RING(.topology = TOPOLOGY_GRID, .ranks = 16, .origin = 5,
				      .delay = 1, .by_side = by_side);

		assert_true(diagnosis->steps.iterations);
		assert_in_range(diagnosis->steps.count, 118, 120);
		assert_int_equal(diagnosis->steps.workers, 16);
		assert_within(straggler_at(diagnosis, 0)->saving, 0.5, 0.05);
	}
}

static void a_healthy_ring_names_nobody(G_GNUC_UNUSED void **state)
{
	for (int ranks = 2; ranks <= 128; ranks *= 4) {
		g_autoptr(diagnosis_t) diagnosis = DIAGNOSE_RING(.ranks = ranks);

		assert_in_range(diagnosis->steps.count, 118, 120);
		assert_int_equal(diagnosis->findings->len, 0);
	}
}

static void lost_marks_cost_a_step_or_two_and_leave_the_ranks_matched(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE_RING(.ranks = 4, .origin = 2, .delay = 6, .every = 15, .by_side = true,
			      .lost_at = 62);

	assert_in_range(diagnosis->steps.left_out, 1, 2);
	assert_in_range(diagnosis->steps.count, 116, 118);
	assert_int_equal(diagnosis->slow_steps.count, 8);
	assert_int_equal(straggler_at(diagnosis, 0)->place.rank, 2);
}

static void ranks_that_wait_for_nobody_have_no_straggler(G_GNUC_UNUSED void **state)
{
	for (int tenths = 3; tenths <= 15; tenths += 4) {
		g_autoptr(diagnosis_t) diagnosis =
			DIAGNOSE_RING(.topology = TOPOLOGY_NONE, .ranks = 4, .turns = 400,
				      .delay = tenths / 10.0);

		assert_int_equal(diagnosis->findings->len, 0);
	}
}

static int id_of(const char *symbol, enum mark_kind kind)
{
	struct runtime_call call;

	assert_true(find_runtime_call(symbol, &call));
	assert_int_equal(call.kind, kind);
	return call.id;
}

static void mpi_calls_are_known_by_all_their_names(G_GNUC_UNUSED void **state)
{
	const char *const others[] = { "MPI_Test", "MPI_Waitx", "MPI_Wait_", "mpi_wait",
				       "MPI_",	   "P",		"" };
	struct runtime_call call;
	int in_c = id_of("MPI_Allreduce", MARK_MPI_COLLECTIVE);
	int in_fortran = id_of("mpi_allreduce_", MARK_MPI_COLLECTIVE);

	assert_int_equal(id_of("PMPI_Allreduce@@V1", MARK_MPI_COLLECTIVE), in_c);
	assert_int_equal(id_of("pmpi_allreduce__", MARK_MPI_COLLECTIVE), in_fortran);
	assert_int_not_equal(in_c, in_fortran);
	assert_int_not_equal(id_of("MPI_Allreduce_c", MARK_MPI_COLLECTIVE), in_c);
	assert_int_not_equal(id_of("mpi_recv_f08ts_large_", MARK_MPI_EXCHANGE),
			     id_of("mpi_recv_f08ts_", MARK_MPI_EXCHANGE));
	assert_int_not_equal(id_of("MPI_File_write_ordered_end", MARK_MPI_WAIT),
			     id_of("MPI_File_write_ordered", MARK_MPI_WAIT));
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		assert_false(find_runtime_call(others[i], &call));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rank_where_a_delay_began_is_named),
		cmocka_unit_test(each_turn_is_one_step_however_many_calls_it_has),
		cmocka_unit_test(a_healthy_ring_names_nobody),
		cmocka_unit_test(lost_marks_cost_a_step_or_two_and_leave_the_ranks_matched),
		cmocka_unit_test(ranks_that_wait_for_nobody_have_no_straggler),
		cmocka_unit_test(mpi_calls_are_known_by_all_their_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
