// Learns the IQ types' codebooks from the host.
#pragma once

#include "frontends/ggml/abi/library.h"

namespace npu::ggml {

/// Fills `npu::codebooks`, unless another host has. Returns whether it is filled.
bool learn_codebooks(const Library& library);

}  // namespace npu::ggml
