// Activations on the vector unit.
#pragma once

#include "program/inline.h"
#include "program/parameters.h"

namespace npu::et {

inline constexpr float kLog2E = 1.44269504F;

/// The others are left to the portable kernels.
NPU_INLINE constexpr bool is_vectorised(Activation activation) {
    return activation == Activation::None || activation == Activation::Relu || activation == Activation::Sigmoid ||
           activation == Activation::Silu || activation == Activation::Gelu || activation == Activation::GeluErf ||
           activation == Activation::GeluQuick;
}

/// Applies it to the registers 0 and 1.
void activate(Activation activation);

}  // namespace npu::et
