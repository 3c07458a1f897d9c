// Calls through pointers into a library whose landing pads are enforced, and which stays that way.
// The profiler's own are enforced too, as they are where the C runtime was built with them.
#define _GNU_SOURCE
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

long case_signed(long n);
void without_pad(void);

static sigjmp_buf refused;

static void on_illegal(int number) {
    siglongjmp(refused, number);
}

static int protect_profiler(struct dl_phdr_info *module, size_t size, void *protection) {
    (void)size;
    for (int i = 0; i < module->dlpi_phnum && strstr(module->dlpi_name, "libphprof"); i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr,
                  page = start & -getauxval(AT_PAGESZ);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            mprotect((void *)page, start - page + segment->p_memsz, *(int *)protection))
            return 1;
    }
    return 0;
}

int main(void) {
    long (*volatile function)(long) = case_signed;
    void (*volatile forbidden)(void) = without_pad;
    if (!(getauxval(AT_HWCAP2) & HWCAP2_BTI))
        return 77; // Skipped.
    if (dl_iterate_phdr(protect_profiler, &(int){PROT_READ | PROT_EXEC | PROT_BTI}))
        return 1;
    long sum = 0;
    for (int i = 0; i < 1000; i++)
        sum += function(i);
    printf("sum %ld\n", sum);
    dl_iterate_phdr(protect_profiler, &(int){PROT_READ | PROT_EXEC});

    signal(SIGILL, on_illegal);
    if (sigsetjmp(refused, 1))
        return 0;
    forbidden();
    return 2;
}
