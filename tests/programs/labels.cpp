// Functions whose names are long, and alike but for one word.
#include <string>

namespace warehouse::inventory::detail {
struct Apple {};
struct Pear {};
struct SomePolicyWithALongName {};

template <typename Item, typename Policy = SomePolicyWithALongName> struct Container {
    __attribute__((noinline)) int put_away(const Item &, const Policy & = {}) const {
        return stored = stored + 1;
    }
    mutable volatile int stored = 0;
};
} // namespace warehouse::inventory::detail

int main() {
    using namespace warehouse::inventory::detail;
    return Container<Apple>().put_away({}) + Container<Pear>().put_away({}) +
           Container<std::string>().put_away({}) - 3;
}
