// The hooks through which ggml's tensor split lets a back end do its own all-reduce.
#pragma once

#include <cstddef>

#include "frontends/ggml/abi/structs.h"

namespace npu::ggml {

/// Null unless every back end is the plugin's.
void* open_communicator(void** backends, size_t count);
void close_communicator(void* communicator);

/// Takes one tensor a back end. False leaves it to ggml's own, slower way.
bool all_reduce(void* communicator, Tensor** tensors);

}  // namespace npu::ggml
