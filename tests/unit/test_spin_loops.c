/* Which small loops wait. Each is judged at all its instructions. */
#include <setjmp.h>
#include <stdarg.h>

#include "machine/spin_loop.h"

#include <cmocka.h>

struct example {
	const char *name;
	const char *code;
	enum spin spin;
	int size_bytes;
};

#define LOOP(what, answer, bytes)                                                                  \
	{                                                                                          \
		.name = (what), .spin = (answer), .code = (bytes), .size_bytes = sizeof(bytes) - 1 \
	}

/* clang-format off */
static const struct example arm64_examples[] = {
	LOOP("a reload", SPIN_WAITS,
	  "\x01\xfc\xdf\x88" /* ldar w1, [x0] */
	  "\xe1\xff\xff\x34" /* cbz w1, top */),
	LOOP("a count with yield", SPIN_WAITS,
	  "\x3f\x20\x03\xd5" /* yield */
	  "\x01\x00\x40\xb9" /* ldr w1, [x0] */
	  "\x42\x04\x00\x91" /* add x2, x2, #0x1 */
	  "\x3f\x00\x03\x6b" /* cmp w1, w3 */
	  "\x81\xff\xff\x54" /* b.ne top */),
	LOOP("a wait for an event", SPIN_WAITS,
	  "\x5f\x20\x03\xd5" /* wfe */
	  "\x01\xfc\x5f\x88" /* ldaxr w1, [x0] */
	  "\xc1\xff\xff\x35" /* cbnz w1, top */),
	LOOP("a reload with isb", SPIN_WAITS,
	  "\xdf\x3f\x03\xd5" /* isb */
	  "\x01\x04\x40\xf9" /* ldr x1, [x0, #8] */
	  "\x3f\x00\x02\xeb" /* cmp x1, x2 */
	  "\xa1\xff\xff\x54" /* b.ne top */),
	LOOP("a lock by swp", SPIN_LOCKS,
	  "\x01\x00\x40\xb9" /* ldr w1, [x0] */
	  "\xe1\xff\xff\x35" /* cbnz w1, top */
	  "\x22\x00\x80\x52" /* mov w2, #0x1 */
	  "\x01\x80\xa2\xb8" /* swpa w2, w1, [x0] */
	  "\x81\xff\xff\x35" /* cbnz w1, top */),
	LOOP("a lock by exclusives", SPIN_LOCKS,
	  "\x01\xfc\x5f\x88" /* ldaxr w1, [x0] */
	  "\xe1\xff\xff\x35" /* cbnz w1, top */
	  "\x02\x7c\x03\x88" /* stxr w3, w2, [x0] */
	  "\xa3\xff\xff\x35" /* cbnz w3, top */),
	LOOP("strlen", SPIN_NONE,
	  "\x01\x14\x40\x38" /* ldrb w1, [x0], #1 */
	  "\xe1\xff\xff\x35" /* cbnz w1, top */),
	LOOP("strlen by index", SPIN_NONE,
	  "\x01\x68\x62\x38" /* ldrb w1, [x0, x2] */
	  "\x42\x04\x00\x91" /* add x2, x2, #0x1 */
	  "\xc1\xff\xff\x35" /* cbnz w1, top */),
	LOOP("a pointer chase", SPIN_NONE,
	  "\x00\x00\x40\xf9" /* ldr x0, [x0] */
	  "\xe0\xff\xff\xb5" /* cbnz x0, top */),
	LOOP("a count until a flag", SPIN_NONE,
	  "\x01\x00\x40\xb9" /* ldr w1, [x0] */
	  "\x42\x04\x00\x91" /* add x2, x2, #0x1 */
	  "\xc1\xff\xff\x34" /* cbz w1, top */),
	LOOP("a volatile counter", SPIN_NONE,
	  "\x01\x00\x40\xf9" /* ldr x1, [x0] */
	  "\x21\x04\x00\x91" /* add x1, x1, #0x1 */
	  "\x01\x00\x00\xf9" /* str x1, [x0] */
	  "\x3f\x00\x02\xeb" /* cmp x1, x2 */
	  "\x81\xff\xff\x54" /* b.ne top */),
	LOOP("a read of the clock", SPIN_NONE,
	  "\xdf\x3f\x03\xd5" /* isb */
	  "\x41\xe0\x3b\xd5" /* mrs x1, cntvct_el0 */
	  "\x02\x00\x40\xf9" /* ldr x2, [x0] */
	  "\x3f\x00\x02\xeb" /* cmp x1, x2 */
	  "\x83\xff\xff\x54" /* b.cc top */),
	LOOP("one atomic exchange", SPIN_NONE,
	  "\x01\xfc\x5f\x88" /* ldaxr w1, [x0] */
	  "\x02\xfc\x03\x88" /* stlxr w3, w2, [x0] */
	  "\xc3\xff\xff\x35" /* cbnz w3, top */),
};

#if defined(__x86_64__)
static const struct example x86_examples[] = {
	LOOP("a comparison with memory", SPIN_WAITS,
	  "\x39\x37" /* cmp %esi, (%rdi) */
	  "\x75\xfc" /* jne top */),
	LOOP("a reload through a pointer on the stack", SPIN_WAITS,
	  "\x48\x8b\x45\xf8" /* mov -8(%rbp), %rax */
	  "\x8b\x00" /* mov (%rax), %eax */
	  "\x85\xc0" /* test %eax, %eax */
	  "\x74\xf6" /* je top */),
	LOOP("a lock by cmpxchg", SPIN_LOCKS,
	  "\x31\xc0" /* xor %eax, %eax */
	  "\xf0\x0f\xb1\x17" /* lock cmpxchg %edx, (%rdi) */
	  "\x75\xf8" /* jne top */),
	LOOP("an atomic maximum", SPIN_NONE,
	  "\x39\xc8" /* cmp %ecx, %eax */
	  "\x73\x06" /* jae out */
	  "\xf0\x0f\xb1\x0e" /* lock cmpxchg %ecx, (%rsi) */
	  "\x75\xf6" /* jne top */),
	LOOP("a search by index", SPIN_NONE,
	  "\x48\xff\xc0" /* inc %rax */
	  "\x80\x3c\x07\x00" /* cmpb $0, (%rdi,%rax) */
	  "\x75\xf7" /* jne top */),
	LOOP("a read of the clock", SPIN_NONE,
	  "\x0f\x31" /* rdtsc */
	  "\x3b\x07" /* cmp (%rdi), %eax */
	  "\x72\xfa" /* jb top */),
	LOOP("the way past every case of a state machine", SPIN_NONE,
	  "\x4d\x39\xfe" /* cmp %r15, %r14 */
	  "\x73\x05" /* jae out */
	  "\x83\x3b\x04" /* cmpl $4, (%rbx) */
	  "\x77\xf6" /* ja top */),
	LOOP("two instructions that end in the bytes of a pause", SPIN_NONE,
	  "\x48\x89\xf3" /* mov %rsi, %rbx */
	  "\x90" /* nop */
	  "\x8a\x03" /* mov (%rbx), %al */),
};
#endif
/* clang-format on */

static const char *no_name(G_GNUC_UNUSED void *context, G_GNUC_UNUSED int64_t distance)
{
	return NULL;
}

/* `filler` is a byte that, repeated, ends the flow. */
static void check(const struct instruction_set *set, int filler, const struct example *example)
{
	struct code_window window = { .set = set, .function_at = no_name };
	uint8_t *here = window.bytes + LOOP_REACH_BYTES;

	for (int at = 0; at < example->size_bytes; at += set->decode(here).size_bytes) {
		memset(window.bytes, filler, sizeof(window.bytes));
		memcpy(here - at, example->code, example->size_bytes);
		if (spin_at(&window) != example->spin)
			fail_msg("%s is %d at byte %d", example->name, spin_at(&window), at);
	}
}

static void arm64_loops_wait_only_if_they_pause_or_poll(G_GNUC_UNUSED void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(arm64_examples); i++)
		check(&arm64_instructions, 0, &arm64_examples[i]);
}

#if defined(__x86_64__)
static void x86_loops_wait_only_if_they_pause_or_poll(G_GNUC_UNUSED void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(x86_examples); i++)
		check(&x86_instructions, 0xcc, &x86_examples[i]);
}
#endif

/* The bytes are the target's, and so may be anything. The sanitizers watch the bounds. */
static void random_bytes_hardly_ever_wait(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int waits = 0;

	for (int i = 0; i < 20000; i++) {
		struct code_window window = { .set = i % 2 ? NATIVE_INSTRUCTIONS
							   : &arm64_instructions,
					      .function_at = no_name };

		for (size_t at = 0; at < sizeof(window.bytes); at++)
			window.bytes[at] = (uint8_t)g_rand_int(random);
		waits += spin_at(&window) != SPIN_NONE || spin_around_call(&window) != SPIN_NONE;
	}
	assert_in_range(waits, 0, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arm64_loops_wait_only_if_they_pause_or_poll),
#if defined(__x86_64__)
		cmocka_unit_test(x86_loops_wait_only_if_they_pause_or_poll),
#endif
		cmocka_unit_test(random_bytes_hardly_ever_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
