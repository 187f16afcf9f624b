/*
 * Markers that tell cprof-bpf where a program's steps are. For C99 and C++, with nothing to link.
 *
 *   cprof_step(n);    this thread starts step n; every worker gives the same number
 *   cprof_arrive();   it has finished its share, and now waits for the others
 *
 * Each is a USDT probe of the provider `cprof`. While no profiler listens it costs one load and one
 * branch. With CPROF_DISABLE defined, or on anything but 64-bit Linux on x86 or Arm, there is no
 * probe. Either way an argument is evaluated exactly once.
 */
#ifndef CPROF_H
#define CPROF_H

#include <stdint.h>

#ifdef __cplusplus
#define CPROF_U64_(value) static_cast<uint64_t>(value)
#else
#define CPROF_U64_(value) ((uint64_t)(value))
#endif

/* Macros, because C forbids an inline function to call a static one. */
#define cprof_step(n) CPROF_PROBE_(step, "8@" CPROF_FIRST_, n, 0, 0, 0)
#define cprof_arrive() CPROF_PROBE_(arrive, "", 0, 0, 0, 0)

#if defined(CPROF_DISABLE) || !defined(__GNUC__) || !defined(__linux__) || !defined(__LP64__) ||   \
	!(defined(__x86_64__) || defined(__aarch64__))

#define CPROF_PROBE_(name, layout, a, b, c, d) ((void)(a), (void)(b), (void)(c), (void)(d))

#else

/* The kernel counts listeners here. Each program or library has one copy, whoever includes this. */
#define CPROF_SEMAPHORE_(name)                                                                     \
	extern volatile unsigned short cprof_##name##_semaphore;                                   \
	__attribute__((weak, used, visibility("hidden"),                                           \
		       section(".probes"))) volatile unsigned short cprof_##name##_semaphore = 0

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)
CPROF_SEMAPHORE_(step);	  /* NOLINT(misc-definitions-in-headers): weak */
CPROF_SEMAPHORE_(arrive); /* NOLINT(misc-definitions-in-headers): weak */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* clang-format off */

/*
 * A no-op and the SystemTap note that describes it. The flag "?" puts the note in its function's
 * group, so that the linker drops both when it drops a copy of an inline function.
 */
#define CPROF_NOTE_(name, layout) \
	"990: nop\n" \
	".pushsection .note.stapsdt, \"?\", \"note\"\n" \
	".balign 4\n" \
	".4byte 8, 992f - 991f, 3\n" \
	".asciz \"stapsdt\"\n" \
	"991: .8byte 990b, _.stapsdt.base, cprof_" #name "_semaphore\n" \
	".asciz \"cprof\", \"" #name "\", \"" layout "\"\n" \
	"992: .balign 4\n" \
	".popsection\n" \
	".ifndef _.stapsdt.base\n" \
	".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n" \
	".weak _.stapsdt.base\n" \
	".hidden _.stapsdt.base\n" \
	"_.stapsdt.base: .space 1\n" \
	".size _.stapsdt.base, 1\n" \
	".popsection\n" \
	".endif\n"

/* cprof-bpf reads a probe's arguments from where a function's first four would be. */
#ifdef __x86_64__
#define CPROF_FIRST_ "%%rdi"
#define CPROF_FIRE_(note, a, b, c, d) \
	__asm__ __volatile__("" note : : "D"(a), "S"(b), "d"(c), "c"(d) : "memory")
#else
/* Arm has no constraint for one register, and GCC ignores register variables in templates. */
#define CPROF_FIRST_ "x0"
#define CPROF_FIRE_(note, a, b, c, d) \
	__asm__ __volatile__("mov x0, %0\nmov x1, %1\nmov x2, %2\nmov x3, %3\n" note \
			     : : "r"(a), "r"(b), "r"(c), "r"(d) : "x0", "x1", "x2", "x3", "memory")
#endif

/* `layout` describes the arguments in use to other tracers. */
#define CPROF_PROBE_(name, layout, a, b, c, d) \
	do { \
		const uint64_t cprof_a_ = CPROF_U64_(a), cprof_b_ = CPROF_U64_(b); \
		const uint64_t cprof_c_ = CPROF_U64_(c), cprof_d_ = CPROF_U64_(d); \
		if (__builtin_expect(cprof_##name##_semaphore, 0)) \
			CPROF_FIRE_(CPROF_NOTE_(name, layout), \
				    cprof_a_, cprof_b_, cprof_c_, cprof_d_); \
	} while (0)

/* clang-format on */

#endif
#endif
