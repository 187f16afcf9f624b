#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stacks/stacks.h"

#include <setjmp.h>
#include <stdarg.h>

/* Last, because it makes a macro of the name `fail`. */
#include <cmocka.h>

#define MAX_STACK_BYTES (8 * MIB)
#define DEPTH 3000

/* A child of ours under ptrace, which stops where a sample is wanted. */
struct target {
	pid_t pid;
	struct processes *processes;
	struct stacks *stacks;
	struct sample_record *sample;
};

static bool name_kernel(G_GNUC_UNUSED void *context, uint64_t address, char *name, size_t bytes)
{
	g_snprintf(name, bytes, "k%" PRIu64, address);
	return true;
}

static struct target start(void (*body)(void))
{
	struct target target = { .pid = fork() };

	if (target.pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		body();
		_exit(0);
	}
	waitpid(target.pid, NULL, 0);
	target.processes = processes_create();
	target.stacks = stacks_create(target.processes,
				      &(struct stacks_options){ .kernel.name = name_kernel });
	target.sample = g_malloc0(sizeof(*target.sample) + MAX_STACK_BYTES);
	return target;
}

static void finish(struct target *target)
{
	if (waitpid(target->pid, NULL, WNOHANG) == 0) {
		kill(target->pid, SIGKILL);
		waitpid(target->pid, NULL, 0);
	}
	stacks_destroy(target->stacks);
	processes_destroy(target->processes);
	g_free(target->sample);
}

static struct stack take_sample(struct target *target)
{
	struct sample_record *sample = target->sample;
	struct user_regs_struct r;

	ptrace(PTRACE_GETREGSET, target->pid, 1 /* NT_PRSTATUS */,
	       &(struct iovec){ &r, sizeof(r) });
#ifdef __x86_64__
	const uint64_t registers[] = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
				       r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip };
	memcpy(sample->registers, registers, sizeof(sample->registers));
#else
	memcpy(sample->registers, &r, sizeof(sample->registers));
#endif
	struct iovec to = { sample + 1, MAX_STACK_BYTES };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec from = { (void *)sample->registers[REGISTER_SP], MAX_STACK_BYTES };

	sample->stack_bytes = process_vm_readv(target->pid, &to, 1, &from, 1, 0);
	sample->header.size_bytes = sizeof(*sample) + sample->stack_bytes;
	sample->header.time_ns = now_ns();
	sample->who.pid = target->pid;
	sample->flags = SAMPLE_USER;
	return stacks_resolve(target->stacks, sample);
}

static size_t count_named(struct stack stack, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < stack.count; i++)
		count += g_str_has_prefix(stack.frames[i]->name, name);
	return count;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(int depth)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *sized = alloca(depth % 32 + 1);

	aligned[0] = sized[0] = 1;
	if (depth > 1)
		descend(depth - 1);
	else
		raise(SIGSTOP);
	sized[0] = aligned[0];
}

static void recurse(void)
{
	descend(DEPTH);
}

static void deep_realigned_frames_are_whole_until_bytes_are_missing(G_GNUC_UNUSED void **state)
{
	struct target target = start(recurse);
	struct stack stack = take_sample(&target);

	assert_true(stack.whole);
	assert_int_equal(count_named(stack, "descend"), DEPTH);
	assert_string_equal(stack.frames[0]->name, "_start");

	memset((char *)(target.sample + 1) + 4 * KIB, 0, 4 * KIB);
	stack = stacks_resolve(target.stacks, target.sample);
	assert_false(stack.whole);
	assert_true(g_str_has_prefix(stack.frames[0]->name, "descend"));
	finish(&target);
}

static void on_signal(int number)
{
	raise(number == SIGUSR1 ? SIGUSR2 : SIGSTOP);
	_exit(0);
}

static void nest_signals(void)
{
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	raise(SIGUSR1);
}

static void nested_signal_handlers_lead_back_to_main(G_GNUC_UNUSED void **state)
{
	struct target target = start(nest_signals);

	for (int i = 0; i < 2; i++) {
		ptrace(PTRACE_CONT, target.pid, NULL, (long)(i ? SIGUSR2 : SIGUSR1));
		waitpid(target.pid, NULL, 0);
	}
	struct stack stack = take_sample(&target);

	assert_true(stack.whole);
	assert_int_equal(count_named(stack, "on_signal"), 2);
	assert_int_equal(count_named(stack, "main"), 1);
	finish(&target);
}

static void run_true(void)
{
	execle("/bin/true", "true", NULL, (char *[]){ NULL });
}

/* This passes through the loader's entry, lazy binding, `_init`, `_fini` and the crt stubs. */
static void every_instruction_of_a_short_process_is_whole(G_GNUC_UNUSED void **state)
{
	struct target target = start(run_true);
	struct record_header lost = { .kind = RECORD_SIDEBAND_LOST };
	size_t cut = 0, in_plt = 0;
	int status;

	take_sample(&target);
	target.sample->start_stack = target.sample->registers[REGISTER_SP];
	do {
		struct stack stack = take_sample(&target);

		if (count_named(stack, "[unknown]")) {
			processes_apply(target.processes, &lost);
			stack = take_sample(&target);
		}
		if (!stack.whole && cut++ < 10)
			print_message("cut at %s\n", stack.frames[0]->name);
		in_plt += g_str_has_suffix(stack.frames[stack.count - 1]->name, "@plt");
		ptrace(PTRACE_SINGLESTEP, target.pid, NULL, NULL);
	} while (waitpid(target.pid, &status, 0) > 0 && WIFSTOPPED(status));
	finish(&target);
	assert_int_equal(cut, 0);
	assert_true(in_plt > 0);
}

static char *names_in(struct stack stack)
{
	GString *names = g_string_new(stack.whole ? "" : "cut");

	for (size_t i = 0; i < stack.count; i++)
		g_string_append_printf(names, ";%s", stack.frames[i]->name);
	return g_string_free(names, false);
}

static void format_numbers(void)
{
	raise(SIGSTOP);
	for (int i = 0; i < 1000; i++)
		g_free(g_strdup_printf("%d %f", i, i / 3.0));
}

static void threads_that_walk_ahead_find_what_the_full_walk_does(G_GNUC_UNUSED void **state)
{
	struct target target = start(format_numbers);
	g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) expected = g_ptr_array_new_with_free_func(g_free);

	while (samples->len < 2000) {
		g_ptr_array_add(expected, names_in(take_sample(&target)));
		g_ptr_array_add(samples,
				g_memdup2(target.sample, target.sample->header.size_bytes));
		ptrace(PTRACE_SINGLESTEP, target.pid, NULL, NULL);
		waitpid(target.pid, NULL, 0);
	}
	struct processes *processes = processes_create();
	struct stacks *stacks = stacks_create(processes, &(struct stacks_options){ 0 });
	const struct sample_record *const *all = (const void *)samples->pdata;

	/* At first they know nothing, then the first half's code, and at last all. */
	for (guint round = 0; round < 3; round++) {
		size_t known = stacks_walk_ahead(stacks, all, samples->len, 3);

		assert_in_range(known, round * samples->len * 2 / 5, round ? samples->len : 0);
		for (guint i = 0; i < (round ? samples->len : samples->len / 2); i++) {
			g_autofree char *names = names_in(stacks_resolve(stacks, all[i]));

			assert_string_equal(names, expected->pdata[i]);
		}
	}
	stacks_destroy(stacks);
	processes_destroy(processes);
	finish(&target);
}

static void kernel_callers_are_named_by_their_call(G_GNUC_UNUSED void **state)
{
	struct target target = start(run_true);

	target.sample->kernel_frames = 2;
	target.sample->header.size_bytes = sizeof(*target.sample) + 2 * sizeof(uint64_t);
	memcpy(target.sample + 1, (uint64_t[]){ 100, 200 }, 2 * sizeof(uint64_t));
	struct stack stack = stacks_resolve(target.stacks, target.sample);

	assert_true(stack.whole);
	assert_int_equal(stack.count, 2);
	assert_string_equal(stack.frames[0]->name, "k199");
	assert_string_equal(stack.frames[1]->name, "k100");
	finish(&target);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(deep_realigned_frames_are_whole_until_bytes_are_missing),
		cmocka_unit_test(nested_signal_handlers_lead_back_to_main),
		cmocka_unit_test(every_instruction_of_a_short_process_is_whole),
		cmocka_unit_test(threads_that_walk_ahead_find_what_the_full_walk_does),
		cmocka_unit_test(kernel_callers_are_named_by_their_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
