// Decoded weights, kept because decoding costs more than using them. An entry serves only if its shape and every one
// of its encoded bytes are what the operation names now, so it is never stale.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/ethosu/context.h"
#include "sim/ethosu/weights/order.h"

namespace npu::sim::ethosu {

/// By core.
using EncodedWeights = std::array<std::span<const std::byte>, 2>;

class WeightCache {
public:
    static constexpr uint64_t kCapacity = uint64_t{512} << 20;  // bytes
    /// Of one operation, with the padding in its streams.
    static constexpr uint64_t kMostWeights = uint64_t{1} << 27;

    /// The dense array, followed by `kDotStep` zeros. It lasts until the next call.
    [[nodiscard]] const int16_t* dense(const WeightShape& shape, const EncodedWeights& encoded, Context& context);

private:
    struct Entry {
        uint64_t digest = 0;
        uint64_t bytes = 0;  // of the host's memory
        WeightShape shape;
        std::array<std::vector<std::byte>, 2> encoded;
        std::unique_ptr<int16_t[]> dense;
    };
    using Entries = std::list<Entry>;

    static Entry decode(const WeightShape& shape, const EncodedWeights& encoded, const Context& context);
    void drop(Entries::iterator entry);

    Entries entries_;  // the most recently used comes first
    std::unordered_map<uint64_t, Entries::iterator> by_digest_;
    uint64_t bytes_ = 0;
};

}  // namespace npu::sim::ethosu
