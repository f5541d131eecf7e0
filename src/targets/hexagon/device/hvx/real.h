// The numbers of the row kernels: made of integers, or with NPU_HVX_FLOATS those of the hardware.
#pragma once

#include "targets/hexagon/device/hvx/wide.h"

namespace npu::hexagon {

#ifdef NPU_HVX_FLOATS

inline constexpr bool kHasHvxFloats = true;

struct Real {
    kernels::Floats value;

    NPU_INLINE static Real of(Int32s bits) { return {bits_as<kernels::Floats>(bits)}; }
    NPU_INLINE static Real of(float value) { return {kernels::splat(value)}; }
    NPU_INLINE static Real size_of(Int32s bits) { return of(bits & kMagnitudeBits); }
    NPU_INLINE static Real size_of_finite(Int32s bits) { return size_of(bits); }
    [[nodiscard]] NPU_INLINE Int32s size_bits() const { return bits() & kMagnitudeBits; }
    [[nodiscard]] NPU_INLINE Real normalised() const { return *this; }
    [[nodiscard]] NPU_INLINE Int32s bits() const { return bits_as<Int32s>(value); }
};

NPU_INLINE Real operator+(const Real& a, const Real& b) {
    return {a.value + b.value};
}

NPU_INLINE Real operator-(const Real& a, const Real& b) {
    return {a.value - b.value};
}

NPU_INLINE Real operator*(const Real& a, const Real& b) {
    return {a.value * b.value};
}

#else

inline constexpr bool kHasHvxFloats = false;

using Real = Wide;

#endif

NPU_INLINE Real load_real(const float* from) {
    return Real::of(load_vector(from));
}

/// The sum of the lanes.
template <class Number>
NPU_INLINE float sum_of(const Number& lanes) {
    alignas(kVectorBytes) float values[kWordLanes];
    *reinterpret_cast<Int32s*>(values) = lanes.bits();
    return kernels::fold(values, [](float a, float b) { return a + b; });
}

}  // namespace npu::hexagon
