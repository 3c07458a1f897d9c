// Rethrows, nests exceptions, and throws on one thread what another caught.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <thread>

extern "C" int case_rethrow(int n);
extern "C" void case_capture(std::exception_ptr *error);
extern "C" void case_raise(std::exception_ptr *error);

int main() {
    long sum = 0, same = 0, nested = 0, moved = 0;
    for (int i = 0; i < 1000; i++) {
        try {
            sum += case_rethrow(i);
        } catch (const std::runtime_error &) {
            same++;
        } catch (const std::logic_error &) {
            nested++;
        }
    }
    for (int i = 0; i < 500; i++) {
        std::exception_ptr error;
        std::thread([&] { case_capture(&error); }).join();
        try {
            case_raise(&error);
        } catch (const std::runtime_error &) {
            moved++;
        }
    }
    std::printf("sum %ld, same %ld, nested %ld, moved %ld\n", sum, same, nested, moved);
}
