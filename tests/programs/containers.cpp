#include <list>
#include <stdexcept>

namespace shop {
std::list<int> stock;

inline __attribute__((always_inline)) void shelve(int item) {
    stock.push_back(item); /* allocates */
}

/* The throw gives it a cold part. */
__attribute__((noinline)) void restock(int item) {
    if (item < 0)
        throw std::out_of_range("item");
    shelve(item); /* shelves */
}
} // namespace shop

int main(int argc, char **) {
    for (int item = 0; item < 10 * argc; item++)
        shop::restock(item);
}
