void other_file(void);

static volatile int sink;

__attribute__((noinline)) static void helper(void) {
    sink--;
}

void other_file(void) {
    helper();
    helper();
}
