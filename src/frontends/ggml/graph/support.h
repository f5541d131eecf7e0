// The answer to a host that asks whether a device takes a node.
#pragma once

#include "frontends/ggml/abi/host.h"
#include "runtime/target.h"

namespace npu::ggml {

bool accepts(const Host& host, const Target& target, const Tensor& node);

}  // namespace npu::ggml
