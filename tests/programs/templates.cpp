#include <map>
#include <string>
#include <vector>

namespace shop {
template <typename Item> struct Shelf {
    __attribute__((noinline)) int count(const Item &item, int step) {
        return counts[item] += step;
    }
    std::map<Item, int> counts;
};

__attribute__((noinline)) int weigh(int grams) {
    return grams;
}

__attribute__((noinline)) int weigh(double kilos) {
    return static_cast<int>(kilos);
}
} // namespace shop

int main(int argc, char **) {
    shop::Shelf<std::vector<std::string>> shelf;
    return shelf.count({"pear"}, 0) + shop::weigh(argc - 1) + shop::weigh(argc - 1.0);
}
