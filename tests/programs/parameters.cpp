// Each function is called with 42 for `wanted`, behind parameters that are passed in other ways.
#include <complex>
#include <cstddef>
#include <string>

#define APART __attribute__((noinline))
#define USE(...) use(0, __VA_ARGS__)

static volatile long sink;
template <typename... Types> static void use(int, const Types &...values) {
    ((sink = sink + *reinterpret_cast<const volatile char *>(&values)), ...);
}

struct Pair {
    long first, second;
};
struct Mixed {
    double real;
    int whole;
};
struct Floats {
    float x, y, z;
};
struct Large {
    long words[5];
};
enum Colour : short { RED = -42 };

struct Shape {
    APART void after_this(int wanted) {
        USE(this, wanted);
    }
};

APART void after_floats(double a, float b, int wanted) {
    USE(a, b, wanted);
}
APART void after_long_double(long double a, long wanted) {
    USE(a, wanted);
}
APART void after_complex(std::complex<double> a, short wanted) {
    USE(a, wanted);
}
APART void after_pair(Pair a, unsigned char wanted) {
    USE(a, wanted);
}
APART void after_mixed(Mixed a, Floats b, int wanted) {
    USE(a, b, wanted);
}
APART void after_large(Large a, int wanted) {
    USE(a, wanted);
}
APART void after_wide(int a, __int128 b, int wanted) {
    USE(a, b, wanted);
}
APART void after_string(std::string a, int wanted) {
    USE(a, wanted);
}
APART Large after_result(int wanted) {
    USE(wanted);
    return Large{{sink}};
}
APART void after_many(int a, int b, int c, int d, int e, int f, int g, int h, double i, int j,
                      int wanted) {
    USE(a, b, c, d, e, f, g, h, i, j, wanted);
}

APART int typed(double real, size_t size, const char *text, Colour colour, unsigned large,
                volatile long *address) {
    USE(real, size, text, colour, large, address);
    return sink ? -5 : -6;
}

int main(int count, char **) {
    int n = 41 + count;
    Shape().after_this(n);
    after_floats(count, count, n);
    after_long_double(count, n);
    after_complex({1.0 * count, 2}, n);
    after_pair({count, count}, n);
    after_mixed({1.0 * count, count}, {1.0f * count, 2, 3}, n);
    after_large({{count}}, n);
    after_wide(count, count, n);
    after_string("text", n);
    sink = sink + after_result(n).words[0];
    after_many(count, count, count, count, count, count, count, count, count, count, n);
    sink = typed(count, 100 * count, count ? "words" : "", Colour(-n), -count, count ? &sink : 0);
}
