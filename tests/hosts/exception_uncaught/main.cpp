// Lets an exception find no handler.
#include <cstdio>

extern "C" int case_outer(int n);

int main() {
    for (int i = 1;; i++) {
        std::printf("%d\n", case_outer(i));
        std::fflush(stdout);
    }
}
