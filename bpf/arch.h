/* All that differs between x86-64 and arm64. Their saved registers have a fixed layout. */
#pragma once

#include "maps.h"

struct system_call {
	long number;	/* negative outside one */
	__u64 argument; /* the first */
};

#ifdef __TARGET_ARCH_arm64

struct saved_registers {
	__u64 x[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

#define PSTATE_32_BIT 0x10
#define USER_ADDRESS_MASK ((1ULL << 48) - 1) /* above it sit authentication codes */

#define ARGUMENT_1(regs) ((regs)->x[0])
#define ARGUMENT_2(regs) ((regs)->x[1])
#define ARGUMENT_3(regs) ((regs)->x[2])
#define ARGUMENT_4(regs) ((regs)->x[3])
#define CALL_NUMBER(regs) ((regs)->syscallno)
#define CALL_ARGUMENT_1(regs) ((regs)->orig_x0)

/* `sp` is as it was at the function's first instruction, here and below. */
static __always_inline __u64 return_address_at_entry(const struct saved_registers *regs, __u64 sp)
{
	return regs->x[REGISTER_LINK] & USER_ADDRESS_MASK;
}

/* A call leaves nothing in a known place. */
static __always_inline bool stack_shows_call(__u64 sp, __u64 return_address)
{
	return false;
}

static __always_inline bool stack_shows_return(__u64 sp, __u64 return_address)
{
	return false;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

/* Nothing tells a C library's thread pointer from another runtime's. */
static __always_inline bool thread_pointer_tops_stack(__u64 pointer, __u64 first_word)
{
	return true;
}

/* Fills in the sample's registers; true for a 32-bit process. */
static __always_inline bool read_user_registers(struct task_struct *task, __u64 *out)
{
	const struct saved_registers *regs = (void *)bpf_task_pt_regs(task);
	__u64 pstate = 0;

	bpf_probe_read_kernel(out, REGISTER_COUNT * sizeof(__u64), regs);
	bpf_probe_read_kernel(&pstate, sizeof(pstate), &regs->pstate);
	return pstate & PSTATE_32_BIT;
}

static __always_inline bool call_reads(long number)
{
	/* read, readv, splice, recvfrom, recvmsg */
	return number == 63 || number == 65 || number == 76 || number == 207 || number == 212;
}

static __always_inline bool call_polls(long number)
{
	/* epoll_pwait, pselect6, ppoll */
	return number == 22 || number == 72 || number == 73;
}

static __always_inline bool call_writes(long number)
{
	/* write, writev, sendto, sendmsg */
	return number == 64 || number == 66 || number == 206 || number == 211;
}

#else

struct saved_registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, pc, cs, flags, sp, ss;
};

#define CODE_SEGMENT_32_BIT 0x23

#define ARGUMENT_1(regs) ((regs)->di)
#define ARGUMENT_2(regs) ((regs)->si)
#define ARGUMENT_3(regs) ((regs)->dx)
#define ARGUMENT_4(regs) ((regs)->cx)
#define CALL_NUMBER(regs) ((regs)->orig_ax)
#define CALL_ARGUMENT_1(regs) ((regs)->di)

static __always_inline __u64 return_address_at_entry(const struct saved_registers *regs, __u64 sp)
{
	__u64 address = 0;

	bpf_probe_read_user(&address, sizeof(address), (void *)sp);
	return address;
}

/* The caller's next call overwrites the address. */
static __always_inline bool stack_shows_call(__u64 sp, __u64 return_address)
{
	return return_address_at_entry(NULL, sp) == return_address;
}

/* A word that cannot be read shows neither. */
static __always_inline bool stack_shows_return(__u64 sp, __u64 return_address)
{
	__u64 word = return_address_at_entry(NULL, sp);

	return word && word != return_address;
}

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	return task->thread.fsbase;
}

/* A C library's thread block sits above the stack and points at itself. Go's does neither. */
static __always_inline bool thread_pointer_tops_stack(__u64 pointer, __u64 first_word)
{
	return first_word == pointer;
}

/* Fills in the sample's registers; true for a 32-bit process. */
static __always_inline bool read_user_registers(struct task_struct *task, __u64 *out)
{
	struct saved_registers regs;

	bpf_probe_read_kernel(&regs, sizeof(regs), (void *)bpf_task_pt_regs(task));
	out[0] = regs.ax;
	out[1] = regs.dx;
	out[2] = regs.cx;
	out[3] = regs.bx;
	out[4] = regs.si;
	out[5] = regs.di;
	out[REGISTER_FP] = regs.bp;
	out[REGISTER_SP] = regs.sp;
	out[8] = regs.r8;
	out[9] = regs.r9;
	out[10] = regs.r10;
	out[11] = regs.r11;
	out[12] = regs.r12;
	out[13] = regs.r13;
	out[14] = regs.r14;
	out[15] = regs.r15;
	out[REGISTER_PC] = regs.pc;
	return (__u16)regs.cs == CODE_SEGMENT_32_BIT;
}

static __always_inline bool call_reads(long number)
{
	/* read, readv, recvfrom, recvmsg, splice */
	return number == 0 || number == 19 || number == 45 || number == 47 || number == 275;
}

static __always_inline bool call_polls(long number)
{
	/* poll, select, epoll_wait, pselect6, ppoll, epoll_pwait */
	return number == 7 || number == 23 || number == 232 || number == 270 || number == 271 ||
	       number == 281;
}

static __always_inline bool call_writes(long number)
{
	/* write, writev, sendto, sendmsg */
	return number == 1 || number == 20 || number == 44 || number == 46;
}

#endif

/* Both processors are little-endian, so the low half of a register comes first. */
static __always_inline struct system_call system_call_of(struct task_struct *task)
{
	const struct saved_registers *regs = (void *)bpf_task_pt_regs(task);
	__s32 number = -1;
	__u32 argument = 0;

	bpf_probe_read_kernel(&number, sizeof(number), &CALL_NUMBER(regs));
	bpf_probe_read_kernel(&argument, sizeof(argument), &CALL_ARGUMENT_1(regs));
	return (struct system_call){ number, argument };
}
