/*
 * Markers that tell cprof-bpf where a program's steps are. For C99 and C++, with nothing to link.
 *
 *   cprof_step(n);    this thread starts step n; every worker gives the same number
 *   cprof_arrive();   it has finished its share, and now waits for the others
 *
 *   cprof_fragment_begin("fwd", stage, microbatch);   it starts one piece of a pipeline's step
 *   cprof_fragment_end();                             pieces do not nest
 *   cprof_gauge("prefetched_bytes", "train", bytes);  a level, which is empty at 0
 *
 * A string may be NULL, which reads as "". Its first CPROF_MAX_TEXT_BYTES count.
 *
 * Each is a USDT probe of the provider `cprof`. While no profiler listens it costs one load and one
 * branch. With CPROF_DISABLE defined, or on anything but 64-bit Linux on x86 or Arm, there is no
 * probe. Either way an argument is evaluated exactly once.
 */
#ifndef CPROF_H
#define CPROF_H

#include <stdint.h>

#define CPROF_MAX_TEXT_BYTES 47

#ifdef __cplusplus
#define CPROF_AS_(type, value) static_cast<type>(value)
#define CPROF_ADDRESS_(text) reinterpret_cast<uintptr_t>(text)
#else
#define CPROF_AS_(type, value) ((type)(value))
#define CPROF_ADDRESS_(text) ((uintptr_t)(text))
#endif

/* Macros, because C forbids an inline function to call a static one. */
#define cprof_step(n) CPROF_PROBE_(step, "8@" CPROF_FIRST_, , n, 0, 0)
#define cprof_arrive() CPROF_PROBE_(arrive, "", , 0, 0, 0)
#define cprof_fragment_end() CPROF_PROBE_(fragment_end, "", , 0, 0, 0)

#define cprof_fragment_begin(name, stage, microbatch)                                              \
	do {                                                                                       \
		const char *const cprof_name_ = (name);                                            \
		CPROF_PROBE_(fragment_begin,                                                       \
			     "8@" CPROF_FIRST_ " -8@" CPROF_SECOND_ " -8@" CPROF_THIRD_,           \
			     CPROF_TOUCH_(cprof_name_), CPROF_ADDRESS_(cprof_name_), stage,        \
			     microbatch);                                                          \
	} while (0)

#define cprof_gauge(name, label, value)                                                            \
	do {                                                                                       \
		const char *const cprof_name_ = (name), *const cprof_label_ = (label);             \
		const int64_t cprof_value_ = CPROF_AS_(int64_t, value);                            \
		CPROF_PROBE_(gauge, "8@" CPROF_FIRST_ " 8@" CPROF_SECOND_ " -8@" CPROF_THIRD_,     \
			     CPROF_TOUCH_(cprof_name_) CPROF_TOUCH_(cprof_label_),                 \
			     CPROF_ADDRESS_(cprof_name_), CPROF_ADDRESS_(cprof_label_),            \
			     cprof_value_);                                                        \
	} while (0)

#if defined(CPROF_DISABLE) || !defined(__GNUC__) || !defined(__linux__) || !defined(__LP64__) ||   \
	!(defined(__x86_64__) || defined(__aarch64__))

#define CPROF_PROBE_(name, layout, prepare, a, b, c) ((void)(a), (void)(b), (void)(c))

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
/* NOLINTBEGIN(misc-definitions-in-headers): weak */
CPROF_SEMAPHORE_(step);
CPROF_SEMAPHORE_(arrive);
CPROF_SEMAPHORE_(fragment_begin);
CPROF_SEMAPHORE_(fragment_end);
CPROF_SEMAPHORE_(gauge);
/* NOLINTEND(misc-definitions-in-headers) */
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

/* cprof-bpf reads a probe's arguments from where a function's first three would be. */
#ifdef __x86_64__
#define CPROF_FIRST_ "%%rdi"
#define CPROF_SECOND_ "%%rsi"
#define CPROF_THIRD_ "%%rdx"
#define CPROF_FIRE_(note, a, b, c) \
	__asm__ __volatile__("" note : : "D"(a), "S"(b), "d"(c) : "memory")
#else
/* Arm has no constraint for one register, and GCC ignores register variables in templates. */
#define CPROF_FIRST_ "x0"
#define CPROF_SECOND_ "x1"
#define CPROF_THIRD_ "x2"
#define CPROF_FIRE_(note, a, b, c) \
	__asm__ __volatile__("mov x0, %0\nmov x1, %1\nmov x2, %2\n" note \
			     : : "r"(a), "r"(b), "r"(c) : "x0", "x1", "x2", "memory")
#endif

/* BPF cannot fault a page in, so a string that the program never reads would be unreadable. */
#define CPROF_TOUCH_(text) \
	{ \
		const volatile char *cprof_at_ = (text); \
		int cprof_left_ = cprof_at_ ? CPROF_MAX_TEXT_BYTES : -1; \
		while (cprof_left_-- >= 0 && *cprof_at_) \
			cprof_at_++; \
	}

/* `layout` describes the arguments in use to other tracers. `prepare` runs only for a listener. */
#define CPROF_PROBE_(name, layout, prepare, a, b, c) \
	do { \
		const uint64_t cprof_a_ = CPROF_AS_(uint64_t, a); \
		const uint64_t cprof_b_ = CPROF_AS_(uint64_t, b); \
		const uint64_t cprof_c_ = CPROF_AS_(uint64_t, c); \
		if (__builtin_expect(cprof_##name##_semaphore, 0)) { \
			prepare \
			CPROF_FIRE_(CPROF_NOTE_(name, layout), cprof_a_, cprof_b_, cprof_c_); \
		} \
	} while (0)

/* clang-format on */

#endif
#endif
