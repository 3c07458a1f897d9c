// A library whose pick() returns VALUE. With KEEPS, it takes that function's address for itself.
#ifndef VALUE
#define VALUE 0
#endif

int pick(void) {
    return VALUE;
}

#ifdef KEEPS
static int own(void) __attribute__((alias("pick")));
#else
#define own pick
#endif

#ifdef ALIAS
int other_name(void) __attribute__((alias("pick")));
#endif

#ifdef RETIRED
__asm__(".symver pick, pick@OLD, remove");
#endif

#if !defined ALIAS && !defined RETIRED
void *address_of_pick(void) {
    return own;
}
#endif
