// For whatever makes up weights: a block of random bytes is sound once its scales are.
#pragma once

#include <cstddef>
#include <vector>

#include "program/type.h"

namespace npu {

/// Where a block has numbers of 16 bits, in bytes: its scales, or the element itself.
inline std::vector<size_t> places_of_halves(Type type) {
    switch (type) {
    case Type::F32:
    case Type::IQ1_M:  // its scale is cut in four
    case Type::NVFP4:
    case Type::F8_E4M3:
    case Type::MXFP4: return {};
    case Type::TQ1_0: return {52};
    case Type::TQ2_0: return {64};
    case Type::Q4_1:
    case Type::Q5_1:
    case Type::Q4_K:
    case Type::Q5_K: return {0, 2};
    case Type::Q2_K: return {80, 82};
    case Type::Q3_K: return {108};
    case Type::Q6_K: return {208};
    default: return {0};
    }
}

}  // namespace npu
