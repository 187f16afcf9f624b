/* Functions for chains.c that no compiler would write. */
	.text

/* As in cryptographic code: the stack is realigned, and the old pointer is kept on it. */
	.globl my_by_expression
	.type my_by_expression, %function
my_by_expression:
	.cfi_startproc
	mov x9, sp
	.cfi_def_cfa_register x9
	sub x10, sp, #128
	and sp, x10, #-64
	str x9, [sp, #24]
	/* CFA = *(sp + 24) */
	.cfi_escape 0x0f, 3, 0x8f, 24, 0x06
	str x30, [sp, #8]
	/* x30 is at sp + 8 */
	.cfi_escape 0x10, 30, 2, 0x8f, 8
	blr x0
	ldr x30, [sp, #8]
	.cfi_restore x30
	ldr x9, [sp, #24]
	mov sp, x9
	.cfi_def_cfa sp, 0
	ret
	.cfi_endproc
	.size my_by_expression, . - my_by_expression

/* No CFI, no frame pointer, and a way out that its instructions do not show. */
	.globl my_undescribed
	.type my_undescribed, %function
my_undescribed:
	str x30, [sp, #-32]!
	blr x0
	adr x9, 1f
	br x9
1:	ldr x30, [sp], #32
	ret
	.size my_undescribed, . - my_undescribed

/* Few samples land in a PLT stub by chance, so this makes one jump to itself. */
	.globl my_stay_in_plt
	.type my_stay_in_plt, %function
my_stay_in_plt:
	.cfi_startproc
	str x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x30, -16
	/* A stub leaves its slot's address in x16, and this system call's wrapper keeps it. */
	bl getsid
	bl getsid
	adr x9, 1f
	ldr w10, [x9]
	sbfiz x10, x10, #2, #26
	add x9, x9, x10
	str x9, [x16]
1:	bl getsid
	.cfi_endproc
	.size my_stay_in_plt, . - my_stay_in_plt

	.section .note.GNU-stack, "", %progbits
