/* Functions for chains.c that no compiler would write. */
	.text

/* As in cryptographic code: the stack is realigned, and the old pointer is kept on it. */
	.globl my_by_expression
	.type my_by_expression, @function
my_by_expression:
	.cfi_startproc
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $128, %rsp
	and $-64, %rsp
	mov %rax, 24(%rsp)
	/* CFA = *(rsp + 24) + 8 */
	.cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8
	mov %rbp, 8(%rsp)
	/* rbp is at rsp + 8 */
	.cfi_escape 0x10, 6, 2, 0x77, 8
	xor %ebp, %ebp
	call *%rdi
	mov 8(%rsp), %rbp
	.cfi_restore %rbp
	mov 24(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size my_by_expression, . - my_by_expression

/* No CFI, no frame pointer, and a way out that its instructions do not show. */
	.globl my_undescribed
	.type my_undescribed, @function
my_undescribed:
	sub $24, %rsp
	call *%rdi
	lea 1f(%rip), %rax
	jmp *%rax
1:	add $24, %rsp
	ret
	.size my_undescribed, . - my_undescribed

/* Few samples land in a PLT stub by chance, so this makes one jump to itself. */
	.globl my_stay_in_plt
	.type my_stay_in_plt, @function
my_stay_in_plt:
	.cfi_startproc
	push %rax
	.cfi_adjust_cfa_offset 8
	lea getsid@PLT - 1(%rip), %rax
1:	inc %rax
	cmpw $0x25ff, (%rax) /* jmp *slot(%rip) */
	jne 1b
	movslq 2(%rax), %rcx
	mov %rax, 6(%rax, %rcx)
	call getsid@PLT
	.cfi_endproc
	.size my_stay_in_plt, . - my_stay_in_plt

	.section .note.GNU-stack, "", @progbits
