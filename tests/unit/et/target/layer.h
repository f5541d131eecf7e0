// Steps that take the hot kernels for rows, and a transformer's layer made of all the hot kernels.
#pragma once

#include "support/problems.h"

namespace npu::test {

Build norm(Shape shape, bool centred);
Build gated(Shape shape, Activation which);

/// `first_position` is that of the first token. With `cache`, the heads go to rows of an F16 cache.
Build rope(RopeMode mode, Shape shape, uint32_t pairs, int32_t first_position, bool cache);

/// Reuses its tensors as a host's allocator would, so that a line left in a cache goes stale.
Build layer(Type type, uint32_t tokens);

}  // namespace npu::test
