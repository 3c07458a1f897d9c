/* The analysis of entries, on functions that are assembled into this very program. */
#include "lib/code/plan.h"
#include "tests/unit/suite.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__

/* Walls keep each function from any padding or lender but those that follow it. */
#define WALL ".cfi_startproc; .fill 72, 2, 0x050f; .cfi_endproc\n"
#define FUNCTION(name, body, after)                                                                \
    __asm__(".pushsection .text.cases, \"ax\"; .balign 16\n" WALL ".type case_" #name              \
            ", @function\n"                                                                        \
            "case_" #name ": .cfi_startproc\n" body "\n.cfi_endproc\n"                             \
            ".size case_" #name ", . - case_" #name "\n" after "\n" WALL ".popsection")
#define PADDED ".balign 16, 0xcc"
#define ELSEWHERE(section, text) ".pushsection " section "; " text "; .popsection"
#define DESCRIBED(text) ".cfi_startproc; " text "; .cfi_endproc"
#define FIVE_INCREMENTS "inc %eax; inc %eax; inc %eax; inc %eax; inc %eax;"

FUNCTION(plain, "push %rbx; mov %rdi, %rbx; pop %rbx; ret", "");
FUNCTION(marked, "endbr64; mov $1, %eax; ret", "");
FUNCTION(tiny_padded, "ret", PADDED);
FUNCTION(tiny, "xor %eax, %eax; ret", "");
FUNCTION(borrower, "xor %eax, %eax; ret", ".cfi_startproc;" FIVE_INCREMENTS "ret; .cfi_endproc");
FUNCTION(reader, "push %rbx; .cfi_def_cfa_offset 16; mov 8(%rsp), %rax; pop %rbx; ret", "");
FUNCTION(
    frame_reader,
    "push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp; .cfi_def_cfa_register %rbp; mov 8(%rbp), %r9; leave; ret",
    "");
FUNCTION(argument_reader,
         "mov 8(%rsp), %rax; push %rbx; .cfi_def_cfa_offset 16; mov (%rsp), %rax; pop %rbx; ret",
         "");
FUNCTION(runs_on, "xor %eax, %eax", ".balign 16");
FUNCTION(padding_in_use, "ret", "1: .balign 16; " ELSEWHERE(".text", "jmp 1b"));
FUNCTION(branches_inside, "jrcxz 1f; inc %eax; 1: inc %eax; ret", "");
FUNCTION(loop_padded, "xor %eax, %eax; 1: " FIVE_INCREMENTS "inc %eax; jnz 1b; ret", PADDED);
FUNCTION(loop, "xor %eax, %eax; 1: " FIVE_INCREMENTS "jnz 1b; ret", "");
FUNCTION(marked_loop,
         "endbr64; mov (%rdi), %eax; 1: lea (%rsi,%rax), %r8; "
         "lock cmpxchg %r8d, (%rdi); jne 1b; mov %r8d, %eax; ret",
         "");
FUNCTION(far_loop, "1: " FIVE_INCREMENTS ".fill 200, 1, 0x90; jnz 1b; ret", "");
FUNCTION(farthest_back, "cdq; 1: cdq; " FIVE_INCREMENTS ".fill 115, 1, 0x99; .byte 0x75, -128; ret",
         "");
FUNCTION(before_farthest, "jmp case_farthest_on + 1; .fill 125, 1, 0x99; ret",
         ".type case_farthest_on, @function; case_farthest_on: " DESCRIBED("cdq; " FIVE_INCREMENTS
                                                                           "ret"));
FUNCTION(from_section_start, "cdq; 1: " FIVE_INCREMENTS "ret",
         ELSEWHERE("own_code, \"ax\"", "jmp 1b"));
FUNCTION(busy_loop, "1: " FIVE_INCREMENTS ".fill 200, 1, 0x90; .rept 40; jnz 1b; .endr; ret", "");
FUNCTION(among_false_calls, "cdq; 1: " FIVE_INCREMENTS "ret",
         ELSEWHERE(".text",
                   DESCRIBED(".rept 40; .byte 0x48, 0xb8, 0, 0, 0; call 1b; .endr; call 1b")));
FUNCTION(from_cold, "inc %eax; 1: " FIVE_INCREMENTS "ret", ELSEWHERE(".text", DESCRIBED("jmp 1b")));
FUNCTION(into_instruction, "mov $0xc3, %eax; ret",
         ELSEWHERE(".text", "jmp case_into_instruction + 1"));
FUNCTION(false_jump, FIVE_INCREMENTS "mov $0xf5eb, %eax; ret", "");
FUNCTION(from_table, "cdq; 1: " FIVE_INCREMENTS "lea 2f(%rip), %rdx; jmp *%rax",
         ELSEWHERE(".rodata", "2: .long 1b - 2b"));
FUNCTION(from_data, "cdq; 1: " FIVE_INCREMENTS "ret", ELSEWHERE(".data", ".balign 8; .quad 1b"));
FUNCTION(address_taken, "cdq; 1: " FIVE_INCREMENTS "lea 1b(%rip), %rax; ret", "");
FUNCTION(second_entry, "cdq; .globl inner_entry; inner_entry: " FIVE_INCREMENTS "ret", "");
FUNCTION(landing_pad, "cdq; ret; " FIVE_INCREMENTS "ret", "");
FUNCTION(call_last, "push %rax; call case_plain; pop %rax; ret", "");
FUNCTION(call_first, "push %rax; call *%rdi; pop %rax; ret", "");
FUNCTION(system_call, "xor %eax, %eax; syscall; ret", "");
FUNCTION(odd_frame, ".cfi_def_cfa_offset 32; " FIVE_INCREMENTS "ret", "");
FUNCTION(signal_frame, ".cfi_signal_frame; " FIVE_INCREMENTS "ret", "");
FUNCTION(part.cold, FIVE_INCREMENTS "ret", "");
/* Data that reads as a branch, hides one, or looks like padding or a function. */
FUNCTION(branch_after, "cdq; 1: " FIVE_INCREMENTS "ret", "jl 1b");
FUNCTION(branch_inside, "cdq; 1: " FIVE_INCREMENTS "jmp 2f; {disp32} jl 1b; 2: ret", "");
FUNCTION(branch_after_call, "cdq; 1: " FIVE_INCREMENTS "call case_plain; {disp32} jmp 1b", "");
FUNCTION(branch_to_itself, "ret; 1: jmp 1b; .fill 4, 1, 0xcc", "");
FUNCTION(hidden_branch, "cdq; 1: " FIVE_INCREMENTS "jmp 2f; .byte 0xb8; 2: {disp32} jl 1b; ret",
         "");
FUNCTION(traps_loaded, "ret", "1: " PADDED "; " ELSEWHERE(".text", "mov 1b + 8(%rip), %eax"));
FUNCTION(traps_compared, "ret",
         "1: " PADDED "; " ELSEWHERE(".text", DESCRIBED("cmpl $1000, 1b + 2(%rip)")));
FUNCTION(traps_unaligned, "ret", ".fill 8, 1, 0xcc");
FUNCTION(
    traps_aligned, ".fill 7, 2, 0x050f; cdq; ret",
    ".fill 16, 1, 0xcc; .cfi_startproc; syscall; .cfi_endproc; .type case_beside_traps, @function; case_beside_traps: .cfi_startproc; cdq; ret; .cfi_endproc");
FUNCTION(no_ops_inside, "ret; .fill 15, 1, 0x90", "");
FUNCTION(no_op_table, "ret", ".fill 15, 1, 0x90");
FUNCTION(zero_table, "ret", ".fill 15, 1, 0");
FUNCTION(trap_inside, "xor %eax, %eax; cdq; ret; 1: int3", ELSEWHERE(".text", "mov 1b(%rip), %al"));
#define BARE(section, name, body)                                                                  \
    __asm__(ELSEWHERE(section,                                                                     \
                      ".globl case_" #name "; .type case_" #name ", @function; case_" #name        \
                      ": " body "; .size case_" #name ", . - case_" #name))
BARE(".text", exported, FIVE_INCREMENTS "ret");
BARE(".text", is_loaded, FIVE_INCREMENTS "mov case_is_loaded(%rip), %eax; ret");
BARE(".text", numbers, ".long 1, 2, 3, 4");
BARE(".text", numbers_with_return, ".long 0x01010101, 0x0101c399, 3, 4");
BARE(".text", numbers_with_call, ".byte 0xe8; .long 0x40000000; ret");
BARE(".text", numbers_running_on, "jz 1f; ret; 1: " FIVE_INCREMENTS "cdq");
BARE(".text", traps, ".fill 16, 1, 0xcc");
__asm__(ELSEWHERE(".text", ".type case_label, @function; case_label: " FIVE_INCREMENTS "ret;"
                           ".type case_bare, @function; case_bare: " FIVE_INCREMENTS "ret;"
                           "call case_bare"));

static const struct expectation {
    const char *name;
    enum refusal refusal;
    unsigned site, resume; /* from the entry */
    unsigned redirects;
    bool hops, relayed, reads_caller;
} expectations[] = {
    {"case_plain", .resume = 5},
    {"case_marked", .site = 4, .resume = 9},
    {"case_tiny_padded", .resume = 1},
    {"case_tiny", .refusal = REFUSAL_TOO_SHORT},
    {"case_borrower", .resume = 2, .hops = true},
    {"case_reader", .resume = 6, .reads_caller = true},
    {"case_frame_reader", .resume = 8, .reads_caller = true},
    {"case_argument_reader", .resume = 5},
    {"case_runs_on", .refusal = REFUSAL_TOO_SHORT},
    {"case_padding_in_use", .refusal = REFUSAL_TOO_SHORT},
    {"case_branches_inside", .resume = 6},
    {"case_loop_padded", .resume = 2, .hops = true},
    {"case_loop", .resume = 10, .redirects = 1, .relayed = true},
    {"case_marked_loop", .site = 4, .resume = 15, .redirects = 1, .relayed = true},
    {"case_far_loop", .resume = 6, .redirects = 1},
    {"case_farthest_back", .resume = 10, .redirects = 1, .relayed = true},
    {"case_farthest_on", .refusal = REFUSAL_JUMPED_INTO},
    {"case_from_section_start", .refusal = REFUSAL_JUMPED_INTO},
    {"case_busy_loop", .resume = 6, .redirects = 40},
    {"case_among_false_calls", .refusal = REFUSAL_JUMPED_INTO},
    {"case_from_cold", .resume = 6, .redirects = 1},
    {"case_into_instruction", .refusal = REFUSAL_JUMPED_INTO},
    {"case_false_jump", .resume = 6},
    {"case_from_table", .refusal = REFUSAL_JUMPED_INTO},
    {"case_from_data", .refusal = REFUSAL_JUMPED_INTO},
    {"case_address_taken", .refusal = REFUSAL_JUMPED_INTO},
    {"case_second_entry", .refusal = REFUSAL_JUMPED_INTO},
    {"case_landing_pad", .refusal = REFUSAL_JUMPED_INTO},
    {"case_call_last", .resume = 6},
    {"case_call_first", .refusal = REFUSAL_IMMOVABLE},
    {"case_system_call", .refusal = REFUSAL_IMMOVABLE},
    {"case_odd_frame", .refusal = REFUSAL_NOT_CALLED},
    {"case_signal_frame", .refusal = REFUSAL_NOT_CALLED},
    {"case_part.cold", .refusal = REFUSAL_FRAGMENT},
    {"case_branch_after", .refusal = REFUSAL_JUMPED_INTO},
    {"case_branch_inside", .refusal = REFUSAL_JUMPED_INTO},
    {"case_branch_after_call", .refusal = REFUSAL_JUMPED_INTO},
    {"case_branch_to_itself", .refusal = REFUSAL_JUMPED_INTO},
    {"case_hidden_branch", .resume = 5, .redirects = 1},
    {"case_traps_loaded", .refusal = REFUSAL_TOO_SHORT},
    {"case_traps_compared", .refusal = REFUSAL_TOO_SHORT},
    {"case_traps_unaligned", .refusal = REFUSAL_TOO_SHORT},
    {"case_beside_traps", .refusal = REFUSAL_TOO_SHORT},
    {"case_no_op_table", .refusal = REFUSAL_TOO_SHORT},
    {"case_zero_table", .refusal = REFUSAL_TOO_SHORT},
    {"case_exported", .resume = 6},
    {"case_is_loaded", .refusal = REFUSAL_DATA},
    {"case_numbers", .refusal = REFUSAL_DATA},
    {"case_numbers_with_return", .refusal = REFUSAL_DATA},
    {"case_trap_inside", .refusal = REFUSAL_JUMPED_INTO},
    {"case_no_ops_inside", .refusal = REFUSAL_JUMPED_INTO},
    {"case_numbers_with_call", .refusal = REFUSAL_DATA},
    {"case_numbers_running_on", .refusal = REFUSAL_DATA},
    {"case_traps", .refusal = REFUSAL_DATA},
    {"case_label", .refusal = REFUSAL_UNDESCRIBED},
    {"case_bare", .resume = 6},
    {"_start", .refusal = REFUSAL_STARTUP},
};

static struct plan plan_for(struct elf_file *elf, const char *name) {
    struct plan plan = {0};
    ck_assert_pstr_eq(machine_prepare(), NULL);
    size_t count;
    const struct elf_function *functions = elf_file_functions(elf, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(functions[i].name, name) == 0)
            plan_add(&plan, functions[i]);
    plan_make(&plan, elf, elf);
    ck_assert_str_eq(plan.patches.items->function.name, name);
    return plan;
}

START_TEST(each_entry_gets_its_plan) {
    const struct expectation *expected = &expectations[_i];
    struct elf_file *elf = elf_file_open("/proc/self/exe");
    struct plan plan = plan_for(elf, expected->name);
    const struct patch *patch = plan.patches.items;
    ck_assert_msg(patch->refusal == expected->refusal, "%s: %s", expected->name,
                  patch->refusal ? refusal_reasons[patch->refusal] : "patched");
    if (!patch->refusal) {
        ck_assert_uint_eq(patch->site - patch->function.address, expected->site);
        ck_assert_uint_eq(patch->resume - patch->function.address, expected->resume);
        ck_assert_int_eq(patch->jump != patch->site, expected->hops);
        ck_assert_int_eq(plan.redirects.count && plan.redirects.items->relay, expected->relayed);
    }
    ck_assert_uint_eq(plan.redirects.count, expected->redirects);
    ck_assert_int_eq(patch->reads_caller, expected->reads_caller);
    plan_free(&plan);
    elf_file_close(elf);
}

#endif

START_TEST(every_refusal_has_a_reason) {
    ck_assert_ptr_nonnull(refusal_reasons[_i]);
}

void add_tests(TCase *tests) {
#ifdef __x86_64__
    if (machine_prepare() && strstr(machine_prepare(), "built without"))
        puts("Skipped each_entry_gets_its_plan: needs Zydis");
    else
        tcase_add_loop_test(tests, each_entry_gets_its_plan, 0, COUNT_OF(expectations));
#endif
    tcase_add_loop_test(tests, every_refusal_has_a_reason, REFUSAL_NONE + 1, REFUSAL_COUNT);
}
