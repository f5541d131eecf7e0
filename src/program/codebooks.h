// The points of the lattices that the IQ types index. The plugin has none of its own: it reads them from the host's
// ggml, before it takes a tensor of such a type.
#pragma once

#include <stdint.h>

namespace npu {

/// Each byte of a point is 128 more than an element. Those of IQ2 and IQ3 are positive, and get their signs later.
struct Codebooks {
    uint64_t iq1[2048];  // 8 times the element, plus 1
    uint64_t iq2_xxs[256];
    uint64_t iq2_xs[512];
    uint64_t iq2_s[1024];
    uint32_t iq3_xxs[256];
    uint32_t iq3_s[512];
};

/// Written at most once, and only in a process that has a host.
extern Codebooks codebooks;

}  // namespace npu
