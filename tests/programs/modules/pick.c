// A library whose pick() returns VALUE. With KEEPS, it takes that function's address for itself.
int pick(void) {
    return VALUE;
}

#ifdef KEEPS
static int own(void) __attribute__((alias("pick")));
#else
#define own pick
#endif

void *address_of_pick(void) {
    return own;
}
