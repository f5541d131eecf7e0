// What the host's planner tells the DSP about each command. Both sides read these bytes.
#pragma once

#include <stdint.h>

#include "program/type.h"

namespace npu::hexagon {

enum class Kernel : uint8_t { Portable, Binary, Glu, Norm, Rope, PackedRows, MatMul, Attention };

namespace task_flag {
/// It needs a barrier, for its operands or its part of the workspace.
inline constexpr uint8_t kWaits = 1;
/// An earlier task has left what it needs in the workspace: a product's rounded input, or RoPE's rotations.
inline constexpr uint8_t kReuses = 2;
/// A product's result and addends are dense rows of F32, and it has no activation, or only SiLU on a gate.
inline constexpr uint8_t kFinishesInVectors = 4;
/// A portable kernel has so much to do that the watchdog should hear from it on the way.
inline constexpr uint8_t kIsLong = 8;
}  // namespace task_flag

inline constexpr uint16_t kAllWorkers = 0xffff;

struct Task {
    Kernel kernel = Kernel::Portable;
    uint8_t flags = 0;
    uint16_t workers = kAllWorkers;  // at most. A task with a barrier inside has them all.
    uint32_t workspace = 0;          // where its part starts
};
static_assert(sizeof(Task) == 8, "the DSP reads the same bytes");

/// A product's input is rounded a group at a time, to 1,024 bytes or 512 halfwords.
struct alignas(128) InputGroup {
    static constexpr uint32_t kBytes = 1024;

    uint32_t codes[kBytes / 4];
    // For each block: of 32 bytes, or of 64 halfwords. A block is its codes times mantissa * 2^exponent.
    uint32_t sums[32];       // of the first 16 bytes, and of the other 16
    uint32_t mantissas[32];  // in both halves
    uint32_t exponents[32];  // in both halves
};

/// The elements of a group, by the type of the weights.
NPU_INLINE constexpr uint32_t group_shift(Type weights) {
    return is_float(weights) ? 9 : 10;
}

// Where attention has too few batches for the workers, they divide a long context. With a short one they make smaller
// batches, as long as those outweigh the filling of their tiles.
inline constexpr uint32_t kLongContext = 1024;
inline constexpr uint32_t kFewestQueries = 8;

/// The floats that RoPE keeps for a token: whole vectors of cosines, and then of sines.
NPU_INLINE constexpr uint32_t rotation_floats(uint32_t pairs) {
    return (pairs + 31) / 32 * 64;
}

/// Vector loads may pass the end of a tensor by this much, so every mapping is that much longer than its buffer.
inline constexpr uint32_t kOverreadBytes = 256;

}  // namespace npu::hexagon
