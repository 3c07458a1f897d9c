// The least work that OpenMP or a fiber can be given: `switches regions|barriers|tasks|fibers
// COUNT`.
#include <boost/context/fiber.hpp>
#include <string>

#define NOTHING() __asm__ volatile("")

static void regions(long count) {
    while (count--) {
#pragma omp parallel num_threads(2)
        NOTHING();
    }
}

static void barriers(long count) {
#pragma omp parallel num_threads(2)
    for (long left = count; left; left--) {
#pragma omp barrier
    }
}

static void tasks(long count) {
#pragma omp parallel num_threads(1)
    while (count--) {
#pragma omp task
        NOTHING();
    }
}

static void fibers(long count) {
    boost::context::fiber other([](boost::context::fiber &&main) {
        while (main)
            main = std::move(main).resume();
        return std::move(main);
    });
    for (; count > 0; count -= 2)
        other = std::move(other).resume();
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    std::string which = words[1];
    (which == "regions"    ? regions
     : which == "barriers" ? barriers
     : which == "tasks"    ? tasks
                           : fibers)(atol(words[2]));
}
