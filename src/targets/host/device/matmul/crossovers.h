// For each type, the number of columns from which expanding the weights beats streaming them.
#pragma once

#include "kernels/math/vector.h"
#include "program/type.h"

namespace npu::kernels {
inline namespace NPU_ISA {

constexpr uint32_t crossover_of(Type type) {
    return is_float(type) ? 17 : 13;
}

}  // namespace NPU_ISA
}  // namespace npu::kernels
