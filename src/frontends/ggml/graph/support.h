// The answer to a host that asks whether a device takes a node.
#pragma once

#include "frontends/ggml/abi/host.h"
#include "runtime/device.h"

namespace npu::ggml {

bool accepts(const Host& host, const Device& device, const Tensor& node);

}  // namespace npu::ggml
