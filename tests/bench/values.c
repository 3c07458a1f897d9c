/* Usage: values CALLS DISTINCT. With no DISTINCT values, it calls malloc instead. */
#include <stdlib.h>

long library_step(long x);

int main(int argc, char **argv) {
    long calls = atol(argv[1]), distinct = atol(argv[argc - 1]);
    for (long i = 0, value = 0; i < calls && distinct; i++) {
        library_step(value);
        value = value + 1 < distinct ? value + 1 : 0;
    }
    for (long i = 0; i < calls && !distinct; i++) {
        void *volatile block = malloc(24);
        free(block);
    }
}
