#include <stdlib.h>

long plugin_step(long value);

long plugin_step(long value) {
    void *volatile block = malloc(value);
    free(block);
    return 2 * value + 1;
}
