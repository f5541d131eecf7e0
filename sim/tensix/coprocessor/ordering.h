// What software knows to be over. Every access carries the current epoch, and every wait ends an epoch. What a thread
// knows passes on through semaphores, Src banks and drains. Two units' accesses race unless one knows of the other.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "sim/tensix/coprocessor/l1.h"

namespace npu::sim::tensix {

/// The units that run behind a thread's back. Each ends its instructions in order.
enum Unit : uint8_t { kMatrix, kUnpacker0, kUnpacker1, kPacker, kVector, kUnits };

static_assert(int{kUnpacker0} == L1::kUnpacker0 && int{kUnpacker1} == L1::kUnpacker1 && int{kPacker} == L1::kPacker);

inline constexpr const char* kUnitNames[kUnits] = {"the matrix unit", "unpacker 0", "unpacker 1", "the packer",
                                                   "the vector unit"};

constexpr uint8_t bit_of(Unit unit) {
    return 1U << unit;
}

/// An epoch for each unit. The first is 1.
using Epochs = std::array<uint64_t, kUnits>;

inline void learn(Epochs& known, const Epochs& more) {
    for (unsigned unit = 0; unit < kUnits; ++unit) {
        known[unit] = std::max(known[unit], more[unit]);
    }
}

inline L1::Finished for_l1(const Epochs& known) {
    return {0, known[kUnpacker0], known[kUnpacker1], known[kPacker]};
}

/// Something that a thread can wait for: the cycle at which it happens, and what is over by then.
struct Event {
    uint64_t time = 0;
    Epochs over{};
};

}  // namespace npu::sim::tensix
