// malloc is called on line 5, inlined into `outer` on line 9.
#include <stdlib.h>

static inline __attribute__((always_inline)) void *helper(size_t size) {
    return malloc(size);
}

__attribute__((noinline)) static void *outer(size_t size) {
    void *volatile block = helper(size);
    return block;
}

int main(int argc, char **argv) {
#ifdef NESTED
    __attribute__((noinline)) void *nested(size_t size) {
        void *volatile block = helper(size);
        return block;
    }
    free(nested((size_t)argc));
#endif
    free(outer((size_t)argc));
    return !argv;
}
