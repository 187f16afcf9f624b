"""Writes the assembly for tests/workloads/instructions.c: each class of instruction that a kernel
gets wrong, refuses or finds dear, after a barrier call and at a function's entry."""

import re

SETTLED_ROUNDS = 3  # as in the program

# These change r8, ymm8 or the memory at rbx. Each comment has the opcode byte, and what Linux 6.1
# and 6.12 take the instruction for.
X86_CLASSES = {
    "vpshufd": "vpshufd $27, %ymm8, %ymm8",  # 70 to 7f: a jump on a condition
    "vpsrlw": "vpsrlw $3, %ymm8, %ymm8",
    "vpsrld": "vpsrld $3, %ymm8, %ymm8",
    "vpsllq": "vpsllq $3, %ymm8, %ymm8",
    "vpcmpeqb": "vpcmpeqb %ymm8, %ymm8, %ymm8",
    "vpcmpeqw": "vpcmpeqw %ymm8, %ymm8, %ymm8",
    "vpcmpeqd": "vpcmpeqd %ymm8, %ymm8, %ymm8",
    "vzeroupper": "vzeroupper",
    "vpbroadcastb": "vpbroadcastb %xmm9, %ymm8",
    "vpbroadcastw": "vpbroadcastw %xmm9, %ymm8",
    "vhaddpd": "vhaddpd %ymm9, %ymm8, %ymm8",
    "vhsubpd": "vhsubpd %ymm9, %ymm8, %ymm8",
    "vmovq": "vmovq %xmm9, (%rbx)",
    "vmovdqu": "vmovdqu %ymm9, (%rbx)",
    "vpgatherdd": "vpgatherdd %ymm11, (%rbx, %ymm10, 4), %ymm8",  # 90: a no-op
    "vfmsub132ps": "vfmsub132ps %ymm9, %ymm9, %ymm8",  # 9a: a far call
    "vfnmadd132ss": "vfnmadd132ss %xmm9, %xmm9, %xmm8",  # 9d: popf
    "vcmppd": "vcmplepd %ymm8, %ymm8, %ymm8",  # c2: a return
    "vpsubsb": "vpsubsb %ymm9, %ymm8, %ymm8",  # e8: a call
    "vpsubsw": "vpsubsw %ymm9, %ymm8, %ymm8",  # e9 to eb: jumps
    "vpminsw": "vpminsw %ymm10, %ymm8, %ymm8",
    "vpor": "vpor %ymm9, %ymm8, %ymm8",
    "haddpd": "haddpd %xmm9, %xmm8",
    "lock": "lock addq $5, (%rbx)",
    "segment": ".byte 0x3e; addq $7, (%rbx)",
    "thread_segment": "addq %fs:0, %r8; subq %fs:0, %r8; incq %r8",
    "rip_relative": "addq constants(%rip), %r8",
    "rip_relative_vector": "vpaddd constants(%rip), %ymm8, %ymm8",
    "long_no_op": ".byte 0x0f, 0x1f, 0x44, 0, 0; incq %r8",
    "loop_head": "1: addq %r9, %r8; rolq %r9; incl %r11d; test $3, %r11b; jnz 1b",
    "lock_then_loop": "lock incq (%rbx); 1: addq %r9, %r8; incl %r11d; test $3, %r11b; jnz 1b",
    "call": "call increment",
    "call_by_register": "call *%r10",
    "jump": "jmp 1f; ud2; 1: incq %r8",
    "push": "push %r9; pop %r8",
    "stack_pointer": "sub $24, %rsp; vpor %ymm9, %ymm8, %ymm8; push %r9; pop %r8; add $24, %rsp",
    "return": "",
    "joined": "incq %r8; 1: test %r11d, %r11d; jz 2f; 2:",
}

# What comes before the barrier call. This one passes the probed branch once without having waited.
X86_BEFORE = {"joined": "cmp $1, %r11d; jne 1f; incl %r11d; call after_joined"}

X86_LOAD = """mov (%rbx), %r8; mov 8(%rbx), %r9; lea increment(%rip), %r10; mov $1, %r11d
vmovdqu (%rbx), %ymm8; vmovdqu 32(%rbx), %ymm9; vpxor %ymm10, %ymm10, %ymm10
vpcmpeqd %ymm11, %ymm11, %ymm11"""
BARRIER = "lea barrier(%rip), %rdi"
X86_STORE = "mov %r8, 64(%rbx); vmovdqu %ymm8, 96(%rbx); mov %rbx, %rdi; call mix"


def function(name, body):
    return (f".type {name}, @function\n{name}:\n.cfi_startproc\n{body}\n.cfi_endproc\n"
            f".size {name}, . - {name}\n")


def x86_case(name, code):
    """`--step begin` and `--wait meet` each match all the functions of that name and a suffix."""
    return "".join([
        function(f"begin.{name}", f"{code}\nret"),
        function(f"meet.{name}", f"{code}\njmp pthread_barrier_wait"),
        function(f"after_{name}", f"""{X86_BEFORE.get(name, "")}
{BARRIER}; call pthread_barrier_wait\n{code}\nret"""),
        function(f"case_{name}", f"""push %rbx; mov %rdi, %rbx
{X86_LOAD}\ncall begin.{name}\n{X86_STORE}
{X86_LOAD}\n{BARRIER}; call meet.{name}\n{X86_STORE}
{X86_LOAD}\ncall after_{name}\n{X86_STORE}
pop %rbx; ret"""),
    ])


def assembly():
    """Its pthread_barrier_wait() is a local one around glibc's, which keeps r8 to r11."""
    saved = ("%r8", "%r9", "%r10", "%r11")
    barrier = "; ".join([*(f"push {name}" for name in saved), "call wait_for_team",
                         *(f"pop {name}" for name in reversed(saved)), "ret"])
    cases = "".join(x86_case(name, code) for name, code in X86_CLASSES.items())
    table = ", ".join(f"case_{name}" for name in X86_CLASSES)
    return (".text\n.globl cases_start, cases_end\ncases_start:\n" + cases + "cases_end:\n"
            + function("pthread_barrier_wait", barrier) + function("increment", "incq %r8; ret")
            + ".section .rodata\nconstants: .quad 3, 5, 7, 11\n"
            + f".data\n.globl cases\ncases: .quad {table}, 0\n"
            + '.section .note.GNU-stack, "", @progbits\n')


def recipe(folder):
    """The arguments with which to build the program."""
    path = folder / "instructions.s"
    path.write_text(assembly())
    return "instructions.c", path, "-Wl,-z,now"


def results(printed):
    """What must be the same with probes as without."""
    return re.findall(r"^(?:checksum|wrong_rounds) \d+$", printed, re.M)


def settled_steps(profile, printed):
    """By site, the steps of both workers that began once all the probes were in."""
    return dict(profile.sql(
        "SELECT site, count(*) FROM v_steps WHERE start_ns > ? AND step IN"
        " (SELECT step FROM v_arrivals GROUP BY step HAVING count(*) = 2) GROUP BY site",
        int(re.search(r"^settled_ns (\d+)$", printed, re.M)[1])))


def unseen_classes(profile, printed, caller):
    """The first step of those rounds begins before them, so two of each three must do."""
    counts = settled_steps(profile, printed)
    return [name for name in X86_CLASSES
            if counts.get(f"{caller}_{name}") not in (2, SETTLED_ROUNDS)]
