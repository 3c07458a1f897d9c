// Works in thread_local destructors and in all four rounds of key destructors.
#include <cstdio>
#include <pthread.h>
#include <thread>

extern "C" long case_work(long n);

static long sum;
static pthread_key_t key;

static void work() {
    for (int i = 0; i < 10; i++)
        sum += case_work(i);
}

struct Local {
    ~Local() {
        work();
    }
};

static void destroy(void *rounds) {
    work();
    pthread_setspecific(key, reinterpret_cast<void *>(reinterpret_cast<long>(rounds) - 1));
}

int main() {
    pthread_key_create(&key, destroy);
    for (int i = 0; i < 100; i++) {
        std::thread([] {
            thread_local Local local;
            pthread_setspecific(key, reinterpret_cast<void *>(4));
            work();
        }).join();
        sum += case_work(i);
    }
    std::printf("sum %ld\n", sum);
}
