// Says, for a trace, why a device does not run a node.
#pragma once

#include <string>

#include "frontends/ggml/abi/host.h"
#include "runtime/device.h"

namespace npu::ggml {

/// Any bytes.
std::string tensor_name(const Tensor& tensor);

/// Of a node that `lower_node` or `accepts` has turned down.
Refusal explain_refusal(const Host& host, const Device& device, const Tensor& node);

}  // namespace npu::ggml
