// Lowers a ggml graph to a draft.
#pragma once

#include <memory>

#include "frontends/ggml/abi/host.h"
#include "frontends/ggml/graph/fallback.h"
#include "runtime/compiler/draft.h"

namespace npu::ggml {

/// Nodes that the device can't run become host calls. Throws if a tensor is not in a buffer of the plugin's.
Draft lower_graph(const Host& host, const Device& device, const Graph& graph,
                  const std::shared_ptr<Fallback>& fallback);

}  // namespace npu::ggml
