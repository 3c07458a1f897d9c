#include <exception>
#include <stdexcept>

extern "C" __attribute__((noinline)) int case_throw(int n) {
    if (n % 2)
        throw std::runtime_error("odd");
    return n;
}

extern "C" __attribute__((noinline)) int case_rethrow(int n) {
    try {
        return case_throw(n) + 1;
    } catch (...) {
        if (n % 4 == 1)
            throw;
        std::throw_with_nested(std::logic_error("nested"));
    }
}

extern "C" __attribute__((noinline)) void case_capture(std::exception_ptr *error) {
    try {
        case_throw(1);
    } catch (...) {
        *error = std::current_exception();
    }
}

extern "C" __attribute__((noinline)) void case_raise(std::exception_ptr *error) {
    std::rethrow_exception(*error);
}
