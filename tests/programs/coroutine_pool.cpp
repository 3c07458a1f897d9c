// Requests that hop between the threads of a pool. Prints each one's duration by its own clock.
// With an argument they are scopes, which cannot follow them.
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <latch>
#include <mutex>
#include <phprof.h>
#include <thread>
#include <unistd.h>

#include "clock.h"

constexpr int REQUESTS = 200, WORKERS = 3;

struct Worker {
    std::mutex lock;
    std::condition_variable_any wake;
    std::deque<std::coroutine_handle<>> queue;
    std::jthread thread{[this](std::stop_token stop) {
        std::unique_lock held(lock);
        while (wake.wait(held, stop, [this] { return !queue.empty(); })) {
            auto next = queue.front();
            queue.pop_front();
            held.unlock();
            next.resume();
            held.lock();
        }
    }};
};

struct MoveTo : std::suspend_always {
    Worker &worker;
    void await_suspend(std::coroutine_handle<> task) {
        Worker &to = worker;
        std::lock_guard held(to.lock);
        to.queue.push_back(task);
        to.wake.notify_one();
    }
};

struct Task {
    struct promise_type {
        Task get_return_object() {
            return {};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_void() {
        }
        void unhandled_exception() {
        }
    };
};

static std::latch done(REQUESTS);
static Worker workers[WORKERS];

static Task as_span(int number) {
    auto before = now_ns();
    phprof_span span = phprof_span_begin("request");
    auto start = now_ns();
    co_await MoveTo{{}, workers[number % WORKERS]};
    usleep(number % 20 ? 500 : 10000);
    co_await MoveTo{{}, workers[(number + 1) % WORKERS]};
    phprof_count("tokens", number);
    auto end = now_ns();
    phprof_span_end(span);
    printf("%.0f %.0f\n", double(end - start), double(now_ns() - before));
    done.count_down();
}

static Task as_scope(int number) {
    {
        PHPROF_SCOPE("request");
        co_await MoveTo{{}, workers[number % WORKERS]};
    }
    done.count_down();
}

int main(int count, char **) {
    for (int number = 0; number < REQUESTS; number++) {
        count > 1 ? as_scope(number) : as_span(number);
        usleep(500);
    }
    done.wait();
}
