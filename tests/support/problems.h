// Products and attention of any size, on which each target's hot kernels are compared with the portable ones.
#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "support/workbench.h"

namespace npu::test {

inline constexpr uint32_t kRealTypes = static_cast<uint32_t>(Type::MXFP4) + 1;

using Build = std::function<void(Workbench&)>;

/// The result of the last step.
std::vector<float> run_and_read(const std::shared_ptr<Device>& device, const Build& build);

template <class Body>
void for_each_type(Body body) {
    for (uint32_t number = 0; number < kRealTypes; ++number) {
        SCOPED_TRACE(kTypeTraits[number].name);
        body(static_cast<Type>(number));
    }
}

/// Its tensors are the weights, the input and the result, in that order.
Build product(Type type, Shape weights, Shape input, bool constant = true, Type input_type = Type::F32);

struct AttentionProblem {
    uint32_t tokens;
    uint32_t keys;
    uint32_t heads = 6;
    uint32_t key_heads = 2;
    uint32_t key_size = 64;
    uint32_t value_size = 64;
    Type type = Type::F16;
    uint32_t unused_keys = 0;  // at the end: masked for all, and NaN
    bool is_causal = true;
    bool has_rows = false;
};

void add_attention(Workbench& bench, const AttentionProblem& of);

}  // namespace npu::test
