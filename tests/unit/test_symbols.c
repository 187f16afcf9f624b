#include <dlfcn.h>
#include <unistd.h>

#include "stacks/stacks.h"
#include "symbols/symbols.h"

#include <setjmp.h>
#include <stdarg.h>

/* Last, because it makes a macro of the name `fail`. */
#include <cmocka.h>

static void names_lose_parameters_hashes_and_versions(G_GNUC_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "_ZNSt6vectorIiSaIiEE9push_backERKi",
		  "std::vector<int, std::allocator<int> >::push_back" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_ZN3hot18gr$uf6$$udf$e$LT$T17h0123456789abcdefE", "hot::größe<T" },
		{ "_RNvCs1234_5crate4work", "crate::work" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_Znonsense", "_Znonsense" },
		{ "__phys_MOD_extra", "phys::extra" },
		{ "__phys_MOD_extra._omp_fn.0", "phys::extra._omp_fn.0" },
		{ "_QMphysPextra", "phys::extra" },
		{ "phys_mp_extra_", "phys::extra" },
		{ "gmp_mp_add", "gmp_mp_add" },
		{ "___MOD_", "___MOD_" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *name = readable_name(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

static void addresses_get_their_most_public_name(G_GNUC_UNUSED void **state)
{
	struct processes *processes = processes_create();
	struct stacks *stacks = stacks_create(processes, &(struct stacks_options){ 0 });
	void *libc = dlopen("libc.so.6", RTLD_NOW);
	const struct {
		const void *address;
		const char *name;
	} cases[] = {
		{ dlsym(libc, "__libc_malloc"), "malloc" },
		{ dlsym(libc, "__libc_free"), "free" },
		{ addresses_get_their_most_public_name, __func__ },
		{ NULL, "[unknown]" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(stacks_function_at(stacks, getpid(), now_ns(),
						       (uintptr_t)cases[i].address + 1)
					    ->name,
				    cases[i].name);
	dlclose(libc);
	stacks_destroy(stacks);
	processes_destroy(processes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_lose_parameters_hashes_and_versions),
		cmocka_unit_test(addresses_get_their_most_public_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
