#include <list>
#include <stdexcept>

namespace shop {
std::list<int> stock;

/* The throw gives it a cold part. */
__attribute__((noinline)) void restock(int item) {
    if (item < 0)
        throw std::out_of_range("item");
    stock.push_back(item); /* allocates */
}
} // namespace shop

int main(int argc, char **) {
    for (int item = 0; item < 10 * argc; item++)
        shop::restock(item);
}
