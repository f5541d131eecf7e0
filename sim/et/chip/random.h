// Seeded numbers that are the same with every standard library.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace npu::sim::et {

/// SplitMix64.
class Random {
public:
    explicit Random(uint64_t seed) : state_(seed) {}

    uint64_t next() {
        uint64_t value = state_ += 0x9e37'79b9'7f4a'7c15;
        value = (value ^ (value >> 30)) * 0xbf58'476d'1ce4'e5b9;
        value = (value ^ (value >> 27)) * 0x94d0'49bb'1331'11eb;
        return value ^ (value >> 31);
    }

    uint32_t below(uint64_t limit) { return static_cast<uint32_t>((next() >> 32) * limit >> 32); }

    /// Removes one of the values, and gives it.
    template <class T>
    T take(std::vector<T>& values) {
        const T value = std::exchange(values[below(values.size())], T(values.back()));
        values.pop_back();
        return value;
    }

private:
    uint64_t state_;
};

}  // namespace npu::sim::et
