"""Writes an x86-64 program whose functions start in random, awkward ways.

Each function mixes %eax and returns it. Its loops spend %esi, so that it always ends.
"""
import random

CALLS = 8
PLAIN = ["cdq", "nop", "inc %eax", "add %edi, %eax", "rol $3, %eax", "xor $0x12345, %eax",
         "lea 7(%rax,%rax,2), %eax", "add value(%rip), %eax", "addl $3, value(%rip)",
         "imul $77777, value(%rip), %edx; add %edx, %eax", "push %rdi; pop %rdx; sub %edx, %eax",
         "call mix", "call *%r8", "call *mixer(%rip)", "nopl 0(%rax)"]
FRAME = """
    .data
value: .long 5
mixer: .quad mix
    .text
mix: lea 1(%rax,%rax,8), %eax; ret
    .globl enter
enter: mov %rdi, %r9; mov %esi, %edi; mov %esi, %eax; mov %esi, %ecx; mov $5, %esi
    lea mix(%rip), %r8; jmp *%r9
    .section .note.GNU-stack, "", @progbits
"""
MAIN = """#include <stdio.h>
extern void *const functions[];
unsigned enter(void *function, int argument);
int main(void) {
    for (int i = 0; functions[i]; i++)
        for (int argument = 0; argument < CALLS; argument++)
            printf("%d %u\\n", i, enter(functions[i], argument));
}
""".replace("CALLS", str(CALLS))


def step(chance, name, index, count):
    """The text of one step, which may jump to the others' labels."""
    ahead = f".L{name}_{chance.randint(index + 1, count)}"
    back = f".L{name}_{chance.randint(0, min(index, 2))}"
    own, width = f".L{name}_own{index}", chance.choice(["", "", "{disp32} "])
    return chance.choice([
        *(chance.choice(PLAIN) for _ in range(8)),
        f"test $1, %al; {width}jz {ahead}",
        f"jrcxz {ahead}",
        f"test %edi, %edi; jnz {own}; ret; {own}:",
        f"dec %esi; {width}jg {back}",
        f"dec %esi; {width}jg {back}",
        f"dec %esi; jg {own}; .pushsection .text.unlikely; "
        f"{own}: not %eax; jmp .L{name}_{min(index, 1) or 1}; .popsection",
        f"dec %esi; jle {ahead}; lea {own}(%rip), %r10; movslq (%r10), %r11; add %r10, %r11; "
        f"jmp *%r11; .pushsection .rodata; .balign 4; {own}: .long {back} - {own}; .popsection",
        f"dec %esi; jle {ahead}; jmp *{own}(%rip); "
        f".pushsection .data; .balign 8; {own}: .quad .L{name}_1; .popsection",
    ])


def function(chance, name, alignments):
    count = chance.choice([0, 1, 1, 2, 3, 4, 6, 9])
    lines = [f".text; .balign {chance.choice(alignments)}", f".type {name}, @function",
             f"{name}: .cfi_startproc", chance.choice(["", "", "endbr64"])]
    lines += [f".L{name}_{index}: {step(chance, name, index, count)}" for index in range(count)]
    lines += [f".L{name}_{count}: {chance.choice(['ret', 'ret', 'jmp mix'])}", ".cfi_endproc",
              f".size {name}, . - {name}"]
    return "\n".join(lines) + "\n"


def assembly(seed, count, alignments):
    """The source of functions f0, f1... and of the table that MAIN reads."""
    chance, names = random.Random(seed), [f"f{index}" for index in range(count)]
    return ("".join(function(chance, name, alignments) for name in names)
            + f".data; .balign 8; .globl functions; functions: .quad {', '.join(names)}, 0\n"
            + FRAME)
