/* Marks ten regions. Built against an installed phprof. */
#include <phprof.h>

int main(void) {
    for (int i = 0; i < 10; i++) {
        phprof_begin("turn");
        phprof_end();
    }
}
