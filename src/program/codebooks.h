// The points of the lattices that the IQ types index. The plugin has none of its own: it reads them from the host's
// ggml, before it takes a tensor of such a type.
#pragma once

#include <stdint.h>

namespace npu {

/// A point has four or eight elements, each one of at most eight levels. Element i is in byte i % 4, the first four
/// in the low nibbles.
struct Codebooks {
    uint32_t iq1[2048];
    uint32_t iq2_xxs[256];
    uint32_t iq2_xs[512];
    uint32_t iq2_s[1024];
    uint32_t iq3_xxs[256];
    uint32_t iq3_s[512];
};

/// Written at most once, and only in a process that has a host.
extern Codebooks codebooks;

/// What the levels stand for, and then the same with the sign bit set. In IQ1 that bit moves all by two.
using Levels = int8_t[16];
inline constexpr Levels kIq1Levels = {-7, 1, 9, 0, 0, 0, 0, 0, -9, -1, 7};
inline constexpr Levels kIq2Levels = {8, 25, 43, 0, 0, 0, 0, 0, -8, -25, -43};
inline constexpr Levels kIq3XxsLevels = {4, 12, 20, 28, 36, 44, 52, 62, -4, -12, -20, -28, -36, -44, -52, -62};
inline constexpr Levels kIq3SLevels = {1, 3, 5, 7, 9, 11, 13, 15, -1, -3, -5, -7, -9, -11, -13, -15};

}  // namespace npu
