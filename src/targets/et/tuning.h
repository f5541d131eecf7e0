// The choices among kernels that a sweep decides.
#pragma once

#include <array>

#include "program/type.h"

namespace npu::et {

struct Tuning {
    /// For each type of weights, the fewest columns with which the matrix engine beats the vector units.
    std::array<uint32_t, kTypeCount> crossover;
};

Tuning swept_tuning();

}  // namespace npu::et
