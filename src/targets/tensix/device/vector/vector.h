// Arithmetic on arrays in L1, by the vector unit (SFPU). Only the leader calls it. Each call returns with its results
// in L1, and leaves nothing of use in Dst, the vector registers, or the set-up of the unpackers and packers.
//
// Arrays start at multiples of 16 bytes. Results are written up to the next multiple of kGroup elements, and that
// padding may hold anything. A result may take the very place of an input whose elements are of its size.
// Arithmetic takes subnormal floats for zeros, and may lose the sign of a zero.
#pragma once

#include <stdint.h>

#include "program/parameters.h"

namespace npu::tensix::device::vector {

/// The elements of two vectors, one of which holds the even ones and the other the odd ones.
inline constexpr uint32_t kGroup = 64;

/// A count that is a multiple of this leaves no padding.
inline constexpr uint32_t kGranule = kGroup;

/// Exact, also for subnormals, infinities and NaNs.
void widen_halves(const uint16_t* in, float* out, uint32_t count);

/// Rounds to the nearest, ties to even, with subnormals, infinities and NaNs. `out` may start where `in` does.
void narrow_to_halves(const float* in, uint16_t* out, uint32_t count);

void fill(float value, float* out, uint32_t count);

/// out = x (arithmetic) y
void combine(Arithmetic arithmetic, const float* x, const float* y, float* out, uint32_t count);

/// out = x * factor + bias
void scale(const float* x, float factor, float bias, float* out, uint32_t count);

void clamp(const float* x, float low, float high, float* out, uint32_t count);

/// out = activation(x), times `factor` unless that is null. It has every activation.
void activate(Activation activation, const float* x, const float* factor, float* out, uint32_t count);

/// The cosines and sines of angles in radians, times `magnitude`.
void fill_rotations(const float* angles, float magnitude, float* cosines, float* sines, uint32_t count);

/// Rows of floats. What lies between one's last column and the next row may hold anything, and is overwritten.
struct Rows {
    float* data;
    uint32_t count;
    uint32_t columns;  // at least 1
    uint32_t pitch;    // in elements: a multiple of kGroup
};

/// Turns each point (x, y) by the angle of its column. With a null `y`, the points are neighbours in `x`, and the
/// tables give each angle twice. The rows of `y` lie like those of `x`, and the pitch is at most kMaxHeadSize.
void rotate(const Rows& x, float* y, const float* cosines, const float* sines);

/// Leaves the sum of row r in results[r * kGroup], and overwrites the rest of that group.
void sum_rows(const Rows& rows, float* results);

/// Normalises each row in place.
void normalise(const Rows& rows, const NormParameters& parameters);

}  // namespace npu::tensix::device::vector
