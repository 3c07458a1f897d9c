// What the compilers are given in the benchmarks of large programs.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

std::size_t distinct_words(std::vector<std::string> words) {
    std::sort(words.begin(), words.end());
    std::map<std::string, int> counts;
    for (const std::string &word : words)
        counts[word]++;
    return counts.size();
}
