/* The plainest hooks, to check counts against: prints the number of entries on stderr at exit. */
#include <stdio.h>

static unsigned long entries;

void __cyg_profile_func_enter(void *function, void *site) {
    (void)function, (void)site;
    entries++;
}

__attribute__((destructor)) static void print_entries(void) {
    fprintf(stderr, "%lu\n", entries);
}
