// How many phases of fidelity a product runs, and how fast that is. The host includes it too.
#pragma once

#include <stdint.h>

namespace npu::tensix::device {

/// Wormhole's matrix unit makes a sum 2^27 times too large if it cancels to exactly -1 in its last place, 23 bits below
/// its largest term (tt-metal, issue 38306). The fourth phase, of both factors' low bits, fills a sum down to the 22nd.
/// Without it the last place is 0, unless eight neighbouring terms were all 64 times smaller than that one.
constexpr uint32_t phases_of_fidelity(bool is_blackhole) {
    return is_blackhole ? 4 : 3;
}

/// Of one core. A phase of two tiles of 32 x 32 takes 16 cycles.
constexpr double multiply_adds_per_cycle(bool is_blackhole) {
    return 32.0 * 32 * 32 / (16 * phases_of_fidelity(is_blackhole));
}

}  // namespace npu::tensix::device
