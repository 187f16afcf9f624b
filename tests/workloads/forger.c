/*
 * Enters `meet` with a false return address, which lies in the midst of an instruction of
 * `constant`. Fails if that instruction ever changes. x86-64 only.
 */
#include "workload.h"

long constant(void);
void forge(void);

__asm__(".text\n"
	".type constant, @function\n"
	"constant: movabs $0x1090909090909090, %rax; ret\n"
	".size constant, . - constant\n"
	".type meet, @function\n"
	"meet: pop %rax; ret\n"
	".size meet, . - meet\n"
	"forge: lea constant + 4(%rip), %rax; push %rax; jmp meet\n");

int main(void)
{
	for (int i = 0; i < 300; i++) {
		forge();
		sleep_ns(2 * NS_PER_MS);
		if (constant() != 0x1090909090909090)
			errx(1, "an instruction has changed");
	}
	return 0;
}
