/* All that the unwinder needs to know about the processor. Registers go by DWARF number. */
#pragma once

#include <elf.h>
#include <string.h>

#include "base/base.h"
#include "records.h"

#define WORD_BYTES 8
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define PLT_ENTRY_BYTES 16
#define PLT_PUSH_BYTES 16 /* on the way to the dynamic loader */
#define CALL_ALIGNMENT_BYTES 16

#if defined(__aarch64__)

#define ARCH_MACHINE EM_AARCH64
#define CALLEE_SAVED_REGISTERS (REGISTER_BIT(30) - REGISTER_BIT(19))
#define REGISTER_RESULT 0
#define LINK_REGISTERS REGISTER_BIT(REGISTER_LINK)
#define PLT_HEADER_BYTES 32
#define NO_OP_CODE "\x1f\x20\x03\xd5"

/* A frame record may lie anywhere in its frame, so it does not give the caller's stack pointer. */
#define FRAME_POINTER_GIVES_SP false

/* mov x8, #139; svc #0 */
#define SIGRETURN_CODE "\x68\x11\x80\xd2\x01\x00\x00\xd4"
#define SYSCALL_BYTES 4

/* Where the kernel saved a register, from the stack pointer at the return from a handler. */
static inline int signal_frame_offset(int number)
{
	return 312 + number * WORD_BYTES;
}

/* Pointer authentication signs the bits above the 48 that a process gets unless it asks. */
static inline uint64_t code_address(uint64_t return_address)
{
	return return_address & ((UINT64_C(1) << 48) - 1);
}

/* The GOT slot that a PLT entry jumps through, or 0: `adrp x16, page; ldr x17, [x16, offset]`. */
static inline uint64_t plt_slot(const uint8_t *code, size_t code_bytes, uint64_t address)
{
	for (size_t at = 0; at + 8 <= code_bytes; at += 4) {
		uint32_t pair[2];

		memcpy(pair, code + at, sizeof(pair));
		if ((pair[0] & 0x9f00001f) != 0x90000010 || (pair[1] & 0xffc003ff) != 0xf9400211)
			continue;
		uint32_t pages = (pair[0] >> 5 & 0x7ffff) << 2 | (pair[0] >> 29 & 3);

		return ((address + at) & ~UINT64_C(0xfff)) + (int64_t)(int32_t)(pages << 11) * 2 +
		       (uint64_t)(pair[1] >> 10 & 0xfff) * WORD_BYTES;
	}
	return 0;
}

#else

#define ARCH_MACHINE EM_X86_64
#define CALLEE_SAVED_REGISTERS (REGISTER_BIT(3) | REGISTER_BIT(6) | UINT64_C(0xf) << 12)
#define REGISTER_RESULT 0
#define LINK_REGISTERS 0
#define PLT_HEADER_BYTES 16
#define NO_OP_CODE "\x90"
#define FRAME_POINTER_GIVES_SP true

/* mov $15, %rax; syscall */
#define SIGRETURN_CODE "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
#define SYSCALL_BYTES 2

static inline int signal_frame_offset(int number)
{
	static const uint8_t in_context[] = { 13, 12, 14, 11, 9, 8, 10, 15, 0,
					      1,  2,  3,  4,  5, 6, 7,	16 };

	return 40 + in_context[number] * WORD_BYTES;
}

static inline uint64_t code_address(uint64_t return_address)
{
	return return_address;
}

/* `jmp *slot(%rip)` */
static inline uint64_t plt_slot(const uint8_t *code, size_t code_bytes, uint64_t address)
{
	const uint8_t *jump = memmem(code, code_bytes, "\xff\x25", 2);
	int32_t distance;

	if (!jump || jump + 6 > code + code_bytes)
		return 0;
	memcpy(&distance, jump + 2, sizeof(distance));
	return address + (jump + 6 - code) + distance;
}

#endif
